const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = (context) => {
  const server = { command: workspace.getConfiguration("tfs").get("command"), args: ["lsp"] };
  // Not notebook cells: the kernel knows their names, and completes them.
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "tfs" }));
  const client = new LanguageClient("tfs", "tfrepl", server, { documentSelector });
  context.subscriptions.push(client);
  return client.start();
};
