-- The feed after a reader's place and, as of its end, the sequences of a range of users.
local position, token, first_user, user_count = unpack(ARGV)
local sequences = {}
for at = 1, tonumber(user_count) do
  sequences[at] = call('GET', KEY.sequence .. (first_user + at - 1)) or ''
end
return { changes_after(position, token), sequences }
