-- The users who have waited longest for a list. They stay due until confirm_lists.
local shards, live_limit, background_limit = cmsgpack.unpack(ARGV[1]), ARGV[2], tonumber(ARGV[3])
local publisher, due = ARGV[4], {}
local last = math.ceil(live_limit / math.max(#shards, 1)) - 1

for _, shard in ipairs(shards) do
  local waiting = call('ZRANGE', KEY.due .. shard, 0, last, 'WITHSCORES')
  if #waiting > 0 and not may_publish(shard, publisher) then waiting = {} end
  for at = 1, #waiting, 2 do
    local user, since = waiting[at], tonumber(waiting[at + 1])
    local live = since < BACKGROUND
    if not live then
      if background_limit == 0 then break end
      background_limit = background_limit - 1
    end
    local list = call('HGET', lists_key(user), user)
    local previous, active_at = 0, 0
    if list then previous, active_at = struct.unpack('<i8i8', list) end
    due[#due + 1] = {
      tonumber(user), call('HGET', KEY.user_ids, user), since, live,
      call('STRLEN', KEY.sequence .. user), previous, active_at,
    }
  end
end
return { call('HGET', KEY.meta, 'token') or '', cmsgpack.pack(due) }
