-- The feed after a publisher's place, and the users who have waited longest for a list, on lease.
-- They stay due until confirm_lists, so the publisher names those whose lists are on their way.
local position, token, publisher, lease_ms, request = unpack(ARGV)
local shards, on_their_way, live_limit, background_limit = unpack(cmsgpack.unpack(request))
local each, due, more = math.ceil(live_limit / math.max(#shards, 1)), {}, 0

local passed, passed_in = {}, {}
for _, user in ipairs(on_their_way) do
  passed[user], passed_in[user % SHARDS] = true, (passed_in[user % SHARDS] or 0) + 1
end

local function choose(waiting, is_all)
  local users, times = {}, {}
  for at = 1, #waiting, 2 do
    if not passed[tonumber(waiting[at])] then
      local since = tonumber(waiting[at + 1])
      if since >= BACKGROUND then
        if background_limit == 0 then return users, times, true end
        background_limit = background_limit - 1
      end
      users[#users + 1], times[#users + 1] = waiting[at], since
    end
  end
  return users, times, not is_all
end

local function take(shard, users, times)
  lease(users[1], publisher, lease_ms)
  local ids = call('HMGET', KEY.user_ids, unpack(users))
  local lists = call('HMGET', KEY.lists .. shard, unpack(users))
  for at, user in ipairs(users) do
    local previous, active_at = 0, 0
    if lists[at] then previous, active_at = struct.unpack('<i8i8', lists[at]) end
    due[#due + 1] = {
      tonumber(user), ids[at], times[at], times[at] < BACKGROUND,
      call('STRLEN', KEY.sequence .. user), previous, active_at,
    }
  end
end

for _, shard in ipairs(shards) do
  local key, passing = KEY.due .. shard, passed_in[shard] or 0
  local count = call('ZCARD', key)
  if count > 0 and may_publish(shard, publisher) then
    local waiting = call('ZRANGE', key, 0, each + passing - 1, 'WITHSCORES')
    local users, times, left_some = choose(waiting, count <= each + passing)
    if #users > 0 then take(shard, users, times) end
    if left_some then more = 1 end
  end
end
return { changes_after(position, token), cmsgpack.pack(due), more, now_us() }
