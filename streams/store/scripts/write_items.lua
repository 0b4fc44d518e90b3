-- Stores a batch of catalog entries with its offsets and its feed entry.
local spans, dead_letters, token, rows = unpack(ARGV)
if not advance(spans, dead_letters) then return 0 end

local changes = {}
for at, row in ipairs(cmsgpack.unpack(rows)) do
  local item = item_number(row[1])
  call('HSET', KEY.catalog, item, row[2])
  changes[at] = struct.pack('<i4', item)
end
announce(token, 'items', changes)
return 1
