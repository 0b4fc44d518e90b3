-- Stores a batch of events with its offsets, its feed entry and the users now due a list.
local spans, dead_letters, token, rows, arrived = unpack(ARGV)
if not advance(spans, dead_letters) then return 0 end

local UNRATE, FORGET, FOREVER = 2, 3, 2^32 - 1
local anyone_forgotten = call('EXISTS', KEY.forgotten) == 1
local users, items, changes, quality = {}, {}, {}, {}

-- An entry's short form, where it has one. entries.py describes both.
local tenths_of = {}
local function shortened(item, time, rating, hidden_until, kind)
  local tenths = tenths_of[rating]
  if tenths == nil then
    tenths = math.min(math.max(math.floor(rating * 10 + 0.5), 0), 127)
    tenths = struct.unpack('<f', struct.pack('<f', tenths / 10))
      == struct.unpack('<f', struct.pack('<f', rating)) and tenths
    tenths_of[rating] = tenths
  end
  return tenths and item < 2^24 and time < 2^45 and hidden_until % FOREVER == 0
    and struct.pack('<I3BI6', item, 128 + tenths, 8 * time + 2 * kind + hidden_until / FOREVER)
end

-- Events that a fast clock dated ahead of their sending are forgotten too.
local function forget(id, user, time)
  local last = math.max(time, tonumber(call('HGET', KEY.ahead, user.number)) or 0)
  call('HDEL', KEY.ahead, user.number)
  call('HSET', KEY.forgotten, redis.sha1hex(id), struct.pack('<i8i8', time, last))
  user.forgotten_at, user.forgotten_until = time, last
  return last
end

local function note_ahead(user, time)
  if time > (tonumber(call('HGET', KEY.ahead, user.number)) or 0) then
    call('HSET', KEY.ahead, user.number, time)
  end
end

-- The item's discounted gain among `length` item numbers from byte `first` of a list.
local function gain(list, first, length, item)
  local at = string.find(list, item, first, true)
  while at and (at - first) % 4 ~= 0 do at = string.find(list, item, at + 1, true) end
  if not at or at >= first + 4 * length then return 0 end
  return math.log(2) / math.log((at - first) / 4 + 2)
end

local function score_list(list, item)
  local version, length = struct.unpack('<i4I2', list, LIST_HEADER_SIZE - 5)
  local sums = quality[version] or { 0, 0, 0, 0, 0 }
  local ours = gain(list, LIST_HEADER_SIZE + 1, length, item)
  local trending = gain(list, LIST_HEADER_SIZE + 1 + 4 * length, length, item)
  sums[1], sums[2], sums[3] = sums[1] + 1, sums[2] + math.ceil(ours), sums[3] + ours
  sums[4], sums[5] = sums[4] + math.ceil(trending), sums[5] + trending
  quality[version] = sums
end

for _, row in ipairs(cmsgpack.unpack(rows)) do
  local id, item_id, time, kind, sent_earlier = row[1], row[2], row[3], row[6], row[7]
  local user = users[id]
  if not user then
    local times = anyone_forgotten and call('HGET', KEY.forgotten, redis.sha1hex(id))
    user = { forgotten_at = -1, forgotten_until = -1 }
    if times then user.forgotten_at, user.forgotten_until = struct.unpack('<i8i8', times) end
    users[id] = user
  end
  -- `sent_earlier` is the record's own time, where that is before the event's.
  if time > user.forgotten_until and (sent_earlier or time) > user.forgotten_at then
    if not user.number then
      user.number = user_number(id)
      user.packed = struct.pack('<i4', user.number)
      user.list = call('HGET', lists_key(user.number), user.number)
    end
    local item = 0
    if kind == FORGET then
      time = forget(id, user, time)
    else
      item = items[item_id] or tonumber(item_number(item_id))
      items[item_id] = item
      if sent_earlier then note_ahead(user, time) end
    end
    local entry = struct.pack('<i4i8fI4B', item, time, row[4], row[5], kind)
    if user.list and kind < UNRATE then score_list(user.list, entry:sub(1, 4)) end
    user[#user + 1] = shortened(item, time, row[4], row[5], kind) or entry
    changes[#changes + 1] = user.packed .. entry
  end
end

for _, user in pairs(users) do
  if user.number then
    call('APPEND', KEY.sequence .. user.number, table.concat(user))
    call('ZADD', due_key(user.number), 'LT', arrived, user.number)
  end
end
for version, sums in pairs(quality) do
  -- A version that is no longer listed gets no figures. Version 0 stands for no model.
  if version == 0 or call('HEXISTS', KEY.versions, version) == 1 then
    for at, name in ipairs({ 'events', 'hits', 'gain', 'trending_hits', 'trending_gain' }) do
      if sums[at] > 0 then call('HINCRBYFLOAT', KEY.quality .. version, name, sums[at]) end
    end
  end
end
call('HINCRBY', KEY.meta, 'events', #changes)
announce(token, 'events', changes)
return 1
