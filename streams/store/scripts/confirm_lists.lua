-- Follows the sending of lists: a user stops being due unless more has happened.
-- The arguments after the rows are folded histories, which replace logs that hold more.
local position, token, publisher, now, rows = unpack(ARGV, 1, 5)
local current = continues(position, token)
local next_history, confirmed, shards = 6, 0, {}

-- Ours may have reached the topic after a newer list or a tombstone. A new due time keeps the
-- other worker from clearing the user, who goes by id as the number may be gone. One whom Redis
-- has merely lost is left alone: their events come again, and an empty user gets a tombstone.
local function publish_again(id)
  local known = call('HEXISTS', KEY.user_numbers, id) == 1
  if known or call('HEXISTS', KEY.forgotten, redis.sha1hex(id)) == 1 then
    local user = user_number(id)
    local other = tonumber(call('ZSCORE', due_key(user), user)) or math.huge
    call('ZADD', due_key(user), math.min(other - 1, now), user)
  end
end

local function settle(user, id, since, log_size, history)
  local sequence = KEY.sequence .. user
  local newer = call('GETRANGE', sequence, log_size, -1)
  if newer == '' then call('ZREM', due_key(user), user) else call('ZADD', due_key(user), now, user) end
  if history == '' and newer == '' then
    call('DEL', sequence)
    call('HDEL', lists_key(user), user)
    call('HDEL', KEY.user_numbers, id)
    call('HDEL', KEY.user_ids, user)
  elseif history then
    call('SET', sequence, history .. newer)
  elseif log_size < 1024 or since >= BACKGROUND then
    -- APPEND leaves room for as much again. A short or idle sequence gives it back.
    call('SET', sequence, call('GET', sequence))
  end
end

for _, row in ipairs(cmsgpack.unpack(rows)) do
  local user, id, since, log_size, published, folded = unpack(row)
  local history = folded and ARGV[next_history]
  if folded then next_history = next_history + 1 end
  shards[user % SHARDS] = true
  if not current or revision(user) ~= published then
    publish_again(id)
  else
    confirmed = confirmed + 1
    -- With another due time, someone else may have rewritten the log.
    if tonumber(call('ZSCORE', due_key(user), user)) == since then
      settle(user, id, since, log_size, history)
    end
  end
end
for shard in pairs(shards) do
  if may_publish(shard, publisher) then call('DEL', KEY.sending .. shard) end
end
call('HINCRBY', KEY.meta, 'lists', confirmed)
