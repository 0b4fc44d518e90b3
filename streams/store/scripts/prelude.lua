-- Runs before every script, after the constants KEY, FORMAT, SHARDS and FEED_SIZE.
local call = redis.call

-- Added to the due time of a list that is only being refreshed, so that live users go first.
local BACKGROUND = 1e13

local function due_key(user) return KEY.due .. (user % SHARDS) end
local function lists_key(user) return KEY.lists .. (user % SHARDS) end

local function user_number(id)
  local number = call('HGET', KEY.user_numbers, id)
  if not number then
    number = tostring(call('HINCRBY', KEY.meta, 'users', 1) - 1)
    call('HSET', KEY.user_numbers, id, number)
    call('HSET', KEY.user_ids, number, id)
  end
  return number
end

local function item_number(id)
  local number = call('HGET', KEY.item_numbers, id)
  if not number then
    number = tostring(call('HINCRBY', KEY.meta, 'items', 1) - 1)
    call('HSET', KEY.item_numbers, id, number)
    call('HSET', KEY.item_ids, number, id)
  end
  return tonumber(number)
end

-- Moves a partition's offset, unless someone else has, or Redis has gone back in time.
local function advance(source, expected, next_offset, dead_letters)
  if (call('HGET', KEY.offsets, source) or '') ~= expected then return false end
  call('HSET', KEY.offsets, source, next_offset)
  call('HSETNX', KEY.meta, 'format', FORMAT)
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

-- lists.py lays out a stored list, which starts with its revision.
local LIST_HEADER_SIZE = 22

local function revision(user)
  local list = call('HGET', lists_key(user), user)
  return list and struct.unpack('<i8', list) or 0
end
