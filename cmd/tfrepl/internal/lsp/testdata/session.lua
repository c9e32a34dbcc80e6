-- Drives Neovim's own client, and prints what a user would be shown.
local function say(...) io.stdout:write(table.concat({ ... }, ' '), '\n') end

local function await(what, holds)
  assert(vim.wait(60000, holds, 5), 'waited in vain for ' .. what)
end

local function diagnostics(count)
  await(count .. ' diagnostics', function() return #vim.diagnostic.get(0) == count end)
  for _, d in ipairs(vim.diagnostic.get(0)) do
    local marked = vim.api.nvim_buf_get_text(0, d.lnum, d.col, d.end_lnum, d.end_col, {})[1]
    say('line', d.lnum + 1, '[' .. marked .. ']', (d.message:gsub('\n', '; ')))
  end
end

-- ask puts the cursor at the end of the first match of a pattern.
local function ask(method, pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern, 'ce') > 0, pattern)
  local reply = assert(vim.lsp.get_clients()[1]:request_sync('textDocument/' .. method, vim.lsp.util.make_position_params(0, 'utf-16'), 60000))
  return reply.result or (reply.err and reply.err.message)
end

vim.cmd.edit('my scripts/train.tfs')
diagnostics(3)
await('highlighting', function() return vim.fn.synIDattr(vim.fn.synID(3, 1, 1), 'name') == 'pythonStatement' end)

say('hover', (ask('hover', '= den').contents.value:gsub('\n+', '; ')))
say('hover', (ask('hover', 'return soft').contents.value:match('^[^(]*')))
say('hover', (ask('hover', '{rat').contents.value:match('^[^\n]*')))

local signature = ask('signatureHelp', 'dense(x, 1').signatures[1]
local active = signature.parameters[1].label
say('signature', signature.label, '[' .. signature.label:sub(active[1] + 1, active[2]) .. ']')

for _, pattern in ipairs({ '= den', 'softmax(r', '{rat' }) do
  local found = ask('definition', pattern)
  say('definition', vim.fs.basename(vim.uri_to_fname(found.uri)), found.range.start.line + 1, found.range.start.character)
end
say('definition of a builtin', tostring(ask('definition', 'return soft')))
say(ask('rename', 'rate'))

local complete = assert(ask('completion', 'print(dens.').items[1])
vim.lsp.util.apply_text_edits({ complete.textEdit }, vim.api.nvim_get_current_buf(), 'utf-16')
say('completed', vim.fn.getline('.'), complete.detail)
vim.cmd([[%s/lss/loss/ | $d]])
diagnostics(0)

-- The library may use the script's names while that is open, and the script sees its unsaved text.
vim.cmd('split my\\ scripts/lib.tfs | 1s/dense/layer/ | wincmd p')
diagnostics(2)

local client = vim.lsp.get_clients()[1]
client:stop()
await('the server to stop', function() return client.rpc.is_closing() end)
