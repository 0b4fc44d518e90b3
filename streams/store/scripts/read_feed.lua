-- The feed after a reader's place and, as of its end, the sequences of a range of users.
local position, token, first_user, user_count = unpack(ARGV)
if not continues(position, token) then return false end

local sequences = {}
for at = 1, tonumber(user_count) do
  sequences[at] = call('GET', KEY.sequence .. (first_user + at - 1)) or ''
end
local counts = call('HMGET', KEY.meta, 'users', 'items')
return {
  call('XRANGE', KEY.feed, position + 1, '+'),
  tonumber(counts[1]) or 0,
  tonumber(counts[2]) or 0,
  sequences,
}
