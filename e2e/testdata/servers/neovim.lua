-- Neovim counts bytes and the server UTF-16, so the lines here have characters on which the two differ.
local function same(got, want)
  assert(vim.deep_equal(got, want), ('got %s, want %s'):format(vim.inspect(got), vim.inspect(want)))
end

local function await(what, done)
  assert(vim.wait(120000, done, 10), 'no ' .. what .. ' came; the diagnostics are ' .. vim.inspect(vim.diagnostic.get()))
end

local function line(n) return vim.fn.getline(n) end

local function cursor_on(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search('\\V' .. text, 'c') > 0, text)
end

local function ask(method)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  local reply = client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 120000, 0)
  assert(reply and not reply.err, vim.inspect(reply))
  return reply.result
end

local function underlined()
  return vim.tbl_map(function(d) return line(d.lnum + 1):sub(d.col + 1, d.end_col) end, vim.diagnostic.get(0))
end

local function await_underlined(want)
  await('diagnostics on ' .. vim.inspect(want), function() return vim.deep_equal(underlined(), want) end)
end

local function complete(label)
  local item = vim.iter(ask('textDocument/completion')):find(function(item) return item.label == label end)
  vim.lsp.util.apply_text_edits({ assert(item, label).textEdit }, vim.api.nvim_get_current_buf(), 'utf-16')
end

local function jump(file, text)
  local from = { vim.fn.bufnr(), vim.fn.line('.') }
  vim.lsp.buf.definition()
  await('jump', function() return not vim.deep_equal({ vim.fn.bufnr(), vim.fn.line('.') }, from) end)
  same({ vim.fn.expand('%:.'), line('.'):sub(vim.fn.col('.')) }, { file, text })
end

vim.o.virtualedit = 'onemore'
vim.fn.writefile({ '# Spec', '', 'Text.' }, 'SPEC.md')
vim.fn.writefile({
  '/* 😀 */ variable "größe" { default = 1 }\r',
  'step "s" {\r',
  'run="echo 👩‍👩‍👧 é ${var.grosse} >out"\r',
  '  writes = ["out"]\r',
  '  description = section("SPEC.md", "Spec")\r',
  '}\r',
}, 'Harnessfile')
vim.cmd.edit('Harnessfile')
await_underlined({ 'var.grosse' })
assert(vim.diagnostic.get(0)[1].message:find('is not declared'))

-- Half a line, with its string and its template open. Nothing is saved.
vim.fn.setline(3, 'run="echo 👩‍👩‍👧 é ${var.gr')
vim.fn.cursor(3, #line(3) + 1)
complete('größe')
same(line(3), 'run="echo 👩‍👩‍👧 é ${var.größe')
vim.lsp.buf.format({ timeout_ms = 120000 })
same(line(3), 'run="echo 👩‍👩‍👧 é ${var.größe')
vim.fn.setline(3, line(3) .. '} >out"')
await_underlined({})

cursor_on('writes')
assert(ask('textDocument/hover').contents.value:find('The files that it owns'))
cursor_on('größe}')
jump('Harnessfile', 'größe" { default = 1 }')

vim.lsp.buf.format({ timeout_ms = 120000 })
same(line(3), '  run         = "echo 👩‍👩‍👧 é ${var.größe} >out"')
vim.cmd.write()
same(vim.bo.fileformat, 'dos')
same(vim.system({ 'harness', 'fmt', '--check' }):wait().code, 0)

cursor_on('SPEC.md')
jump('SPEC.md', '# Spec')

-- A module sees the project's agents, and its unsaved edit shows in the file that uses it.
vim.fn.writefile({ 'variable "name" {}', 'output "who" { value = [agent.a, var.name] }' }, 'lib.hcl')
vim.cmd.edit('Harnessfile')
vim.fn.append('$', { 'agent "a" { backend = "claude" }', 'module "m" {', '  source = "lib.hcl"', '  name = "x"', '}' })
cursor_on('name = ')
jump('lib.hcl', 'name" {}')
await('server', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
vim.fn.setline(1, 'variable "name" { type = number }')
await('error in the Harnessfile', function() return #vim.diagnostic.get(vim.fn.bufnr('Harnessfile')) == 1 end)
cursor_on('a, var')
jump('Harnessfile', 'a" { backend = "claude" }')
await_underlined({ '"x"' })

-- A notification that the server has never heard of does not end it; shutdown does, cleanly.
local client = vim.lsp.get_clients({ bufnr = 0 })[1]
client:notify('$/unheardOf', {})
cursor_on('writes')
assert(ask('textDocument/hover'))
client:stop()
await('exit', function() return client:is_stopped() and #vim.lsp.get_clients() == 0 end)
