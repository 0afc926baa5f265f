vim.filetype.add({ pattern = { [".*%.config"] = function(_, buffer)
  local first = vim.api.nvim_buf_get_lines(buffer, 0, 1, false)[1] or ""
  return first:match("^#!") and "python" or nil
end } })
vim.lsp.config("netlint", { cmd = { "netlint", "server" }, filetypes = { "python" } })
vim.lsp.enable("netlint")
vim.lsp.inlay_hint.enable()
