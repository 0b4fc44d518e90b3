-- Stores each list whose user has had no other since take_due. Returns 1 or 0 for each.
-- The lists follow the rows, one argument each.
local position, token, publisher, lease_ms, rows = unpack(ARGV, 1, 5)
local current = continues(position, token)
local stored, leased = {}, {}

-- Until these lists are confirmed nobody else publishes the shard, so that none overtakes them.
local function lease(shard)
  if leased[shard] == nil then
    leased[shard] = may_publish(shard, publisher)
    if leased[shard] then call('SET', KEY.sending .. shard, publisher, 'PX', lease_ms) end
  end
  return leased[shard]
end

for at, row in ipairs(cmsgpack.unpack(rows)) do
  local user, id, previous = unpack(row)
  local free = current and revision(user) == previous and call('HGET', KEY.user_ids, user) == id
    and lease(user % SHARDS)
  if free then call('HSET', lists_key(user), user, ARGV[5 + at]) end
  stored[at] = free and 1 or 0
end
return stored
