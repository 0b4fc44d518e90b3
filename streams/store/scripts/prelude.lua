-- Runs before every script, after the constants KEY, FORMAT, SHARDS and FEED_SIZE.
local call = redis.call

-- Added to the due time of a list that is only being refreshed, so that live users go first.
local BACKGROUND = 1e13

local function due_key(user) return KEY.due .. (user % SHARDS) end
local function lists_key(user) return KEY.lists .. (user % SHARDS) end

local function number_of(id, counter, numbers, ids)
  local number = call('HGET', numbers, id)
  if not number then
    number = tostring(call('HINCRBY', KEY.meta, counter, 1) - 1)
    call('HSET', numbers, id, number)
    call('HSET', ids, number, id)
  end
  return number
end

local function user_number(id) return number_of(id, 'users', KEY.user_numbers, KEY.user_ids) end
local function item_number(id) return number_of(id, 'items', KEY.item_numbers, KEY.item_ids) end

-- From now on, releases that cannot read this format refuse to start.
local function note_format()
  if (tonumber(call('HGET', KEY.meta, 'format')) or 0) < FORMAT then
    call('HSET', KEY.meta, 'format', FORMAT)
  end
end

local function now_us()
  local time = call('TIME')
  return time[1] * 1e6 + time[2]
end

-- Moves partitions' offsets, unless someone else has, or Redis has gone back in time.
local function advance(spans, dead_letters)
  spans = cmsgpack.unpack(spans)
  for _, span in ipairs(spans) do
    if (tonumber(call('HGET', KEY.offsets, span[1])) or -1) ~= span[2] then return false end
  end
  for _, span in ipairs(spans) do call('HSET', KEY.offsets, span[1], span[3]) end
  note_format()
  for _, letter in ipairs(cmsgpack.unpack(dead_letters)) do
    call('HINCRBY', KEY.meta, 'dead_letters', 1)
    call('LPUSH', KEY.dead_letters, letter)
    call('LTRIM', KEY.dead_letters, 0, 49)
  end
  return true
end

-- Feed entries form a chain of random tokens, and an entry's id counts the changes so far.
local function announce(token, kind, changes)
  if #changes == 0 then return end
  local previous = call('HGET', KEY.meta, 'token') or ''
  local position = call('HINCRBY', KEY.meta, 'position', #changes)
  call('HSET', KEY.meta, 'token', token)
  call('XADD', KEY.feed, 'MINID', math.max(position - FEED_SIZE, 0), position,
    'previous', previous, 'token', token, 'kind', kind, 'changes', table.concat(changes))
end

-- Whether the feed goes on from a reader's place: not after a trim past it, or a restore.
local function continues(position, token)
  if (call('HGET', KEY.meta, 'token') or '') == token then return true end
  local following = call('XRANGE', KEY.feed, position + 1, '+', 'COUNT', 1)[1]
  return following ~= nil and following[2][2] == token
end

-- The feed after a reader's place, with the counts at its end. False if it does not go on.
local function changes_after(position, token)
  if not continues(position, token) then return false end
  local counts = call('HMGET', KEY.meta, 'users', 'items')
  local entries = call('XRANGE', KEY.feed, position + 1, '+')
  return { entries, tonumber(counts[1]) or 0, tonumber(counts[2]) or 0 }
end

-- lists.py lays out a stored list, which starts with its revision.
local LIST_HEADER_SIZE = 22

local function revision_of(list) return list and struct.unpack('<i8', list) or 0 end

-- Until a batch of lists is confirmed nobody else publishes its shards, so that none overtakes it.
-- A lease names its publisher, and then a user of the latest batch that it covers.
local function lease(user, publisher, lease_ms)
  call('SET', KEY.sending .. (user % SHARDS), publisher .. user, 'PX', lease_ms)
end

local function may_publish(shard, publisher)
  return (call('GET', KEY.sending .. shard) or publisher):sub(1, #publisher) == publisher
end
