-- Stores each list whose user has had no other since take_due. Returns 1 or 0 for each.
-- The lists follow the rows, one argument each.
local position, token, rows = unpack(ARGV, 1, 3)
local current = continues(position, token)
local stored = {}

for at, row in ipairs(cmsgpack.unpack(rows)) do
  local user, id, previous = unpack(row)
  local free = current and revision(user) == previous and call('HGET', KEY.user_ids, user) == id
  if free then call('HSET', lists_key(user), user, ARGV[3 + at]) end
  stored[at] = free and 1 or 0
end
return stored
