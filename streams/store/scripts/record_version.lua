-- Records a training run. With weights it goes live, unless a rollback holds.
local lock, upload, chunks, record, keep_weights, keep_records = unpack(ARGV)
if call('GET', KEY.trainer_lock) ~= lock then return false end
if call('HGET', KEY.meta, 'last_upload') == upload then
  return tonumber(call('HGET', KEY.meta, 'versions'))
end
if call('LLEN', KEY.upload .. upload) ~= tonumber(chunks) then return false end

local version = call('HINCRBY', KEY.meta, 'versions', 1)
note_format()
call('HSET', KEY.meta, 'last_upload', upload)
call('HSET', KEY.versions, version, record)
if tonumber(chunks) > 0 then
  call('RENAME', KEY.upload .. upload, KEY.weights .. version)
  call('PERSIST', KEY.weights .. version)
  if call('HEXISTS', KEY.meta, 'held') == 0 then call('HSET', KEY.meta, 'live', version) end
end

local live = tonumber(call('HGET', KEY.meta, 'live'))
local listed = call('HKEYS', KEY.versions)
table.sort(listed, function(a, b) return tonumber(a) > tonumber(b) end)
local kept = 0
for rank, old in ipairs(listed) do
  kept = kept + call('EXISTS', KEY.weights .. old)
  if tonumber(old) ~= live then
    if kept > tonumber(keep_weights) then call('UNLINK', KEY.weights .. old) end
    if rank > tonumber(keep_records) and call('EXISTS', KEY.weights .. old) == 0 then
      call('HDEL', KEY.versions, old)
      call('DEL', KEY.quality .. old)
    end
  end
end
return version
