-- Makes users due a list, behind all who wait because of an event.
for _, user in ipairs(cmsgpack.unpack(ARGV[2])) do
  if call('HEXISTS', KEY.user_ids, user) == 1 then
    call('ZADD', due_key(user), 'NX', BACKGROUND + ARGV[1], user)
  end
end
