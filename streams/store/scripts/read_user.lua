-- A user's number, whether they are due, their list, and its items' ids and catalog entries.
local user = call('HGET', KEY.user_numbers, ARGV[1])
if not user then return { -1, 0, false, {}, {} } end

local due = call('ZSCORE', due_key(user), user) and 1 or 0
local list = call('HGET', lists_key(user), user)
if not list then return { tonumber(user), due, false, {}, {} } end

local items = {}
for at = 1, struct.unpack('<I2', list, LIST_HEADER_SIZE - 1) do
  items[at] = struct.unpack('<i4', list, LIST_HEADER_SIZE + 4 * at - 3)
end
local ids = call('HMGET', KEY.item_ids, unpack(items))
return { tonumber(user), due, list, ids, call('HMGET', KEY.catalog, unpack(items)) }
