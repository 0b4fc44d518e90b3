-- Makes a kept version live, and holds it there.
if call('EXISTS', KEY.weights .. ARGV[1]) == 0 then return 0 end
call('HSET', KEY.meta, 'live', ARGV[1], 'held', 1)
return 1
