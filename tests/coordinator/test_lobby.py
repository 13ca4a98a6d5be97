from hypothesis import given, settings
from hypothesis import strategies as st

from hfedsl.coordinator.lobby import Lobby
from hfedsl.messages import Member
from hfedsl.model.recipe import Privacy
from hfedsl.model.round_settings import Schedule


def lobby_with(slots, now_s=0, **schedule):
    lobby = Lobby(Schedule(**schedule), Privacy(min_group=3))
    lobby.open(now_s)
    for slot in slots:
        lobby.add(Member(0, slot))
    return lobby


def test_a_synchronous_round_waits_for_everyone_but_not_past_its_deadline():
    lobby = lobby_with(range(4), deadline_s=10)
    assert [lobby.is_due(now_s, 5) for now_s in (9, 10)] == [False, True]
    lobby.excuse(Member(0, 4))
    assert lobby.is_due(1, 5)
    assert lobby.take() == {0: [0, 1, 2, 3]}
    assert lobby.take() == {}


def test_while_most_are_away_the_deadline_sets_the_pace():
    lobby = lobby_with(range(3), deadline_s=10)
    for slot in range(3, 10):
        lobby.excuse(Member(0, slot))
    assert [lobby.is_due(now_s, 10) for now_s in (9, 10)] == [False, True]


def test_too_few_stay_ready_and_the_reason_is_given():
    lobby = lobby_with(range(2), first=2)
    lobby.add(Member(1, 0))
    assert (lobby.is_due(0, 9), lobby.take()) == (False, {})
    assert "3 wearables were ready, at most 2 of them in one cohort" in lobby.why_no_group()
    lobby.open(1)
    lobby.add(Member(0, 7))
    assert (lobby.is_due(1, 9), lobby.take()) == (True, {0: [0, 1, 7]})


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(0.1, 15), min_size=3, max_size=12), st.integers(1, 12))
def test_no_ready_member_starves_however_slow(replies_s, first):
    lobby, now_s, taken = lobby_with([], first=first), 0.0, dict.fromkeys(range(len(replies_s)), 0)
    while now_s < 900:
        lobby.open(now_s)
        for slot in taken:
            lobby.add(Member(0, slot))
        assert lobby.is_due(now_s, len(taken))
        slow, prompt = lobby.take_slow().get(0, []), lobby.take()[0]
        now_s += max(replies_s[slot] for slot in prompt)
        for slot in slow + prompt:
            assert lobby.patience_s([Member(0, slot)]) >= replies_s[slot]
            lobby.replied(Member(0, slot), replies_s[slot])
            taken[slot] += 1
    assert min(taken.values()) >= 5


def test_slow_members_form_a_group_of_their_own():
    lobby = lobby_with([], first=4)
    for slot in range(8):
        lobby.replied(Member(0, slot), 10 if slot < 3 else 1)
    lobby.open(0)
    for slot in range(8):
        lobby.add(Member(0, slot))
    assert lobby.is_due(0, 8)
    assert (lobby.take_slow(), lobby.take()) == ({0: [0, 1, 2]}, {0: [3, 4, 5, 6, 7]})


def with_ten_slow(count, first):
    lobby = lobby_with([], first=first)
    for slot in range(count):
        lobby.replied(Member(0, slot), 10 if slot < 10 else 1)
    return lobby


def all_ready(lobby, slots):
    lobby.open(0)
    for slot in slots:
        lobby.add(Member(0, slot))
    return lobby


def test_prompt_members_take_turns_to_fill_a_slow_group_until_it_needs_no_noise():
    lobby = with_ten_slow(40, first=28)
    for lent in (range(10, 17), range(17, 24)):
        assert all_ready(lobby, range(40)).take_slow() == {0: [*range(10), *lent]}
        (others,) = lobby.take().values()
        assert others == [slot for slot in range(10, 40) if slot not in lent]
    assert not all_ready(lobby, others[:20]).is_due(0, 40)
    assert all_ready(lobby, others[:21]).is_due(0, 40)


def test_none_is_lent_if_the_others_would_then_need_noise():
    assert all_ready(with_ten_slow(33, first=20), range(33)).take_slow() == {0: [*range(10)]}
