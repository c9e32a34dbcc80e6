// Each function looks at the outputs of displayCells, and says what is wrong, or gives "".

const all = selector => [...document.querySelectorAll(".jp-OutputArea-output " + selector)];
const place = element => element.getBoundingClientRect();

function textNodes() {
  return all("*").flatMap(element => [...element.childNodes].filter(node => node.nodeType === Node.TEXT_NODE));
}

function themeFault(theme) {
  if (document.body.dataset.jpThemeName !== theme) {
    const app = window.jupyterapp;
    if (window.askedFor !== theme) app.restored.then(() => app.commands.execute("apputils:change-theme", {theme}));
    window.askedFor = theme;
    return "the theme has not changed";
  }
  if (document.getElementById("jupyterlab-splash")) return "the splash screen is up";
  return window.jupyterapp.shell.currentWidget.model.cells.get(0).trusted ? "the notebook is trusted" : "";
}

function contentFault() {
  const text = all("").map(output => output.innerText).join("\n").replace("<b>猫</b>", "");
  const spelledOut = text.match(/<\/?[a-z]+[ >]|base64/);
  if (spelledOut) return "markup shows as text: " + spelledOut;
  const pictures = all("img").filter(image => image.naturalWidth > 100);
  const sharp = pictures.filter(image => place(image).width < image.naturalWidth * 0.6); // a short loop's curves are not
  if (pictures.length !== 4 || sharp.length < 3) return `${pictures.length} pictures, ${sharp.length} of them sharp`;
  const [first, beside, below] = ["11.0", "13.0", "nan"].map(value => place(all("span").find(cell => cell.innerText === value)));
  if (first.top !== beside.top || Math.abs(beside.right - below.right) > 1) return "the grid has lost its rows and columns";
  const clipped = all("pre").find(pre => pre.scrollHeight > pre.clientHeight + 2);
  if (clipped) return "rows are hidden: " + clipped.innerText;
  if (!text.includes("$x^2$") || !text.includes("$1.25")) return "dollars are lost";
  // An export fetches MathJax from the network, so this holds its rule: what it skips, by tag or by class.
  const exposed = textNodes().find(node => node.data.includes("$") && !node.parentElement.closest("pre, code, .tex2jax_ignore.mathjax_ignore"));
  if (exposed) return "MathJax would typeset " + exposed.data;
  return all("pre").some(code => code.innerText.includes("50)\nplot(x")) ? "" : "code has lost its lines";
}

// splitFault narrows the outputs step by step, and looks for a number on two lines, or a matrix's row.
function splitFault() {
  const numbers = textNodes().flatMap(node => [...node.data.matchAll(/(?<!\w)-?\d([.,]?\d)*(e[-+]\d+)?/g)].map(match => {
    const range = new Range();
    range.setStart(node, match.index);
    range.setEnd(node, match.index + match[0].length);
    return range;
  }));
  if (numbers.length < 300) return `only ${numbers.length} numbers`;
  const isSplit = range => new Set([...range.getClientRects()].map(part => Math.round(part.top))).size > 1;
  const row = numbers.filter(range => ["11.0", "13.0"].includes(range.toString())).slice(0, 2);
  const areas = [...document.querySelectorAll(".jp-OutputArea")];
  let fault = "";
  for (let width = 1100; width > 100 && !fault; width -= 37) {
    areas.forEach(area => area.style.maxWidth = width + "px");
    const split = numbers.find(isSplit);
    if (split) fault = `${split} is split at a width of ${width}`;
    if (place(row[0]).top !== place(row[1]).top) fault = `a row wraps at a width of ${width}`;
  }
  areas.forEach(area => area.style.maxWidth = "");
  return fault;
}

function styleFault() {
  if (!all("div").some(box => getComputedStyle(box).backgroundImage.includes("data:"))) return "the thumbnail is gone";
  const hidden = all("pre span").find(cell => place(cell).right > place(cell.closest(".jp-OutputArea-output")).right);
  if (hidden) return "off the right edge: " + hidden.innerText;
  const faint = all("*").find(element => [...element.childNodes].some(node => node.data?.trim()) && contrast(element) < 3);
  return faint ? "too faint to read: " + faint.outerHTML : "";
}

// contrast is WCAG's ratio of an element's text to all that lies behind it.
function contrast(element) {
  const channels = color => color.match(/[\d.]+/g).map(Number);
  const behind = e => {
    if (!e) return [255, 255, 255];
    const [r, g, b, opacity = 1] = channels(getComputedStyle(e).backgroundColor);
    return behind(e.parentElement).map((under, i) => [r, g, b][i] * opacity + under * (1 - opacity));
  };
  const light = rgb => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * (rgb[i] / 255) ** 2.2, 0.05);
  const ratio = light(channels(getComputedStyle(element).color)) / light(behind(element));
  return Math.max(ratio, 1 / ratio);
}

// fontFault looks at an SVG as a machine would show it that has only a much wider font.
function fontFault() {
  const texts = [...document.querySelectorAll("text")];
  const spilled = texts.find(text => {
    text.style.fontFamily = "monospace";
    return text.getBBox().width > 1.05 * text.textLength.baseVal.value + 2;
  });
  return texts.length === 0 ? "no text" : spilled ? "wider than its room: " + spilled.textContent : "";
}
