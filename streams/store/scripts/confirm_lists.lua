-- Follows Kafka's acknowledgement of lists: a user stops being due unless more has happened.
-- The arguments after the rows are folded histories, which replace logs that hold more.
local position, token, now, rows = unpack(ARGV, 1, 4)
local current = continues(position, token)
local next_history = 5
rows = cmsgpack.unpack(rows)

for _, row in ipairs(rows) do
  local user, id, since, log_size, published, compact = unpack(row)
  local history = compact and ARGV[next_history]
  if compact then next_history = next_history + 1 end
  local due, sequence = due_key(user), KEY.sequence .. user
  if not current or revision(user) ~= published then
    -- Ours may have reached the topic after a newer list or a tombstone. A new due time keeps
    -- the other worker from clearing the user, who is known by id as the number may be gone.
    local number = user_number(id)
    local other = tonumber(call('ZSCORE', due_key(number), number)) or now + 1
    call('ZADD', due_key(number), math.min(other, now + 1) - 1, number)
  elseif call('STRLEN', sequence) ~= log_size then
    call('ZADD', due, now, user)
  elseif tonumber(call('ZSCORE', due, user)) == since then
    call('ZREM', due, user)
    if history == '' then
      call('DEL', sequence)
      call('HDEL', lists_key(user), user)
      call('HDEL', KEY.user_numbers, id)
      call('HDEL', KEY.user_ids, user)
    elseif history then
      call('SET', sequence, history)
    elseif log_size < 1024 or since >= BACKGROUND then
      -- APPEND leaves room for as much again. A short or idle sequence gives it back.
      call('SET', sequence, call('GET', sequence))
    end
  end
end
call('HINCRBY', KEY.meta, 'lists', #rows)
