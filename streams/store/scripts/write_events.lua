-- Stores a batch of events with its offset, its feed entry and the users now due a list.
local source, expected, next_offset, dead_letters, token, rows, arrived, now = unpack(ARGV)
if not advance(source, expected, next_offset, dead_letters) then return 0 end

local ENTRY, ENTRY_SIZE = '<i4i8fI4B', 21
local UNRATE, FORGET = 2, 3
local anyone_forgotten = call('EXISTS', KEY.forgotten) == 1
local users, items, changes, quality = {}, {}, {}, {}

-- A stored rating that is dated in the future was made before now, so it is forgotten too.
local function forget(id, user, time)
  local log = (call('GET', KEY.sequence .. user.number) or '') .. table.concat(user)
  for at = 1, #log, ENTRY_SIZE do
    local _, rated = struct.unpack(ENTRY, log, at)
    if rated > tonumber(now) and rated > time then time = rated end
  end
  call('HSET', KEY.forgotten, redis.sha1hex(id), string.format('%.0f', time))
  user.forgotten_until = time
  return time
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
  local id, item_id, time, kind = row[1], row[2], row[3], row[6]
  local user = users[id]
  if not user then
    local until_time = anyone_forgotten and call('HGET', KEY.forgotten, redis.sha1hex(id))
    user = { forgotten_until = tonumber(until_time) or -1 }
    users[id] = user
  end
  if time > user.forgotten_until then
    if not user.number then
      user.number = user_number(id)
      user.packed = struct.pack('<i4', user.number)
      user.list = call('HGET', lists_key(user.number), user.number)
    end
    local item = 0
    if kind == FORGET then
      time = forget(id, user, time)
    else
      item = items[item_id] or item_number(item_id)
      items[item_id] = item
    end
    local entry = struct.pack(ENTRY, item, time, row[4], row[5], kind)
    if user.list and kind < UNRATE then score_list(user.list, entry:sub(1, 4)) end
    user[#user + 1] = entry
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
      call('HINCRBYFLOAT', KEY.quality .. version, name, sums[at])
    end
  end
end
call('HINCRBY', KEY.meta, 'events', #changes)
announce(token, 'events', changes)
return 1
