-- For a publisher that took long to rank. Returns the time, or nothing if another has had, or has,
-- one of its users.
local publisher, lease_ms, rows = ARGV[1], ARGV[2], cmsgpack.unpack(ARGV[3])
for _, row in ipairs(rows) do
  local user, previous = unpack(row)
  local found = revision_of(call('HGET', lists_key(user), user))
  if found ~= previous or not may_publish(user % SHARDS, publisher) then return false end
end
for _, row in ipairs(rows) do lease(row[1], publisher, lease_ms) end
return now_us()
