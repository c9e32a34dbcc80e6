-- .tfs files in Neovim 0.11 or later. Copy this file to ~/.config/nvim/plugin/.
vim.filetype.add({ extension = { tfs = 'tfs' } })

vim.lsp.config('tfrepl', { cmd = { 'tfrepl', 'lsp' }, filetypes = { 'tfs' } })
vim.lsp.enable('tfrepl')

-- The syntax is Python's, so its highlighting and indentation serve.
vim.api.nvim_create_autocmd('FileType', {
  pattern = 'tfs',
  callback = function(event)
    vim.cmd('runtime! indent/python.vim')
    vim.cmd([[setlocal expandtab shiftwidth=4 softtabstop=4 commentstring=#\ %s]])
    vim.schedule(function() -- after Neovim has looked for a syntax named tfs
      if vim.api.nvim_buf_is_valid(event.buf) then
        vim.bo[event.buf].syntax = 'python'
      end
    end)
  end,
})
