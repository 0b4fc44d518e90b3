-- Stores the lists that Kafka has acknowledged. A user stops being due unless more has happened.
-- The batches are followed by all their lists in one piece, and by their folded histories.
local publisher, now, batches, lists, list_size = unpack(ARGV, 1, 5)
list_size = tonumber(list_size)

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

-- Tidies the user's log. Returns whether the list has taken all of it into account.
local function settle(row)
  local sequence = KEY.sequence .. row.user
  -- APPEND leaves room for as much again. A short or idle sequence gives it back.
  local log = (row.log_size < 1024 or row.since >= BACKGROUND) and call('GET', sequence)
  local newer = log and log:sub(row.log_size + 1) or call('GETRANGE', sequence, row.log_size, -1)
  if row.history == '' and newer == '' then
    call('DEL', sequence)
    call('HDEL', lists_key(row.user), row.user)
    call('HDEL', KEY.user_numbers, row.id)
    call('HDEL', KEY.user_ids, row.user)
  elseif row.history then
    note_format()
    call('SET', sequence, row.history .. newer)
  elseif log then
    call('SET', sequence, log)
  end
  return newer == ''
end

local function call_for_all(command, key, arguments)
  return #arguments > 0 and call(command, key, unpack(arguments))
end

-- Stores the lists of those rows that no other publisher can have come between, and returns them.
local function store(shard, rows, users)
  local lease = call('GET', KEY.sending .. shard) or ''
  local ours = lease:sub(1, #publisher) == publisher
  local ids = call('HMGET', KEY.user_ids, unpack(users))
  local found = call('HMGET', KEY.lists .. shard, unpack(users))
  local times = call('ZMSCORE', KEY.due .. shard, unpack(users))
  local stored, fields, last = {}, {}, lease:sub(#publisher + 1)
  for at, row in ipairs(rows) do
    -- Batches are confirmed in their order, so a lease ends with the one that took it last.
    if ours and row.user == last then call('DEL', KEY.sending .. shard) end
    local unchanged = revision_of(found[at]) == row.previous and ids[at] == row.id
    if row.good and ours and unchanged then
      stored[#stored + 1], fields[#fields + 1], fields[#fields + 2] = row, row.user, row.list
      -- With another due time, someone else may have rewritten the log.
      row.undisturbed = tonumber(times[at]) == row.since
    elseif found[at] ~= row.list then -- else this call is a repeat, and the log is folded already
      publish_again(row.id)
    end
  end
  call_for_all('HSET', KEY.lists .. shard, fields)
  return stored
end

local by_shard, list_end, next_history, confirmed = {}, 0, 6, 0
for _, batch in ipairs(cmsgpack.unpack(batches)) do
  local position, token, delivered, due, folded = unpack(batch)
  local good, histories = delivered and continues(position, token), {}
  for _, user in ipairs(folded) do
    histories[user], next_history = ARGV[next_history], next_history + 1
  end
  for _, one in ipairs(due) do
    local user, list = string.format('%d', one[1]), lists:sub(list_end + 1, list_end + list_size)
    local shard = by_shard[one[1] % SHARDS] or { rows = {}, users = {} }
    table.insert(shard.users, user)
    table.insert(shard.rows, {
      user = user, id = one[2], since = one[3], log_size = one[5], previous = one[6],
      list = list, history = histories[one[1]], good = good, undisturbed = false,
    })
    by_shard[one[1] % SHARDS], list_end = shard, list_end + #list
  end
end

for number, shard in pairs(by_shard) do
  local done = {}
  for _, row in ipairs(store(number, shard.rows, shard.users)) do
    if row.undisturbed and settle(row) then
      done[#done + 1] = row.user
    elseif row.undisturbed then
      call('ZADD', KEY.due .. number, now, row.user)
    end
    confirmed = confirmed + 1
  end
  call_for_all('ZREM', KEY.due .. number, done)
end
call('HINCRBY', KEY.meta, 'lists', confirmed)
