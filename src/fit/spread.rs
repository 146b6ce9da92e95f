//! Dealing consecutive layers to cards.

use super::site::{self, Room};
use super::{Verdict, search};
use crate::engine::Stack;
use crate::units::Bytes;

/// Evening the cards out more finely than this moves no layer.
const BALANCE_STEP: Bytes = Bytes::mib(64);

/// The slots for each card when they go by shares: slot `j` of `n` to the first card whose
/// cumulative share exceeds `j / n`, as llama.cpp deals them.
pub(super) fn by_shares(slots: usize, shares: impl Iterator<Item = f64> + Clone) -> Vec<usize> {
    let total: f64 = shares.clone().sum();
    let (mut cumulative, mut dealt) = (0.0, 0);
    let counts = shares.map(|share| {
        cumulative += share;
        // The tolerance keeps a share that is exactly `j / n` from rounding past it.
        let end = ((cumulative / total * slots as f64 - 1e-9).ceil() as usize).clamp(dealt, slots);
        end - std::mem::replace(&mut dealt, end)
    });
    counts.collect()
}

/// The best verdict that any split gets.
pub(super) fn verdict(stack: &Stack, rooms: &[Room]) -> Verdict {
    if fill(stack, rooms, Room::headroom).is_some() {
        Verdict::Fits
    } else if fill(stack, rooms, |_| Bytes::ZERO).is_some() {
        Verdict::Tight
    } else {
        Verdict::No
    }
}

/// The engine's own split if it leaves the headroom, or else the one that leaves the most.
pub(super) fn best(stack: &Stack, rooms: &[Room]) -> Vec<usize> {
    let default =
        by_shares(stack.slots.len(), rooms.iter().map(|room| room.free().as_f64().max(1.0)));
    if rooms.len() == 1 || site::judge(rooms, &stack.place(&default).cards) == Verdict::Fits {
        return default;
    }
    let keeps_headroom = verdict(stack, rooms) == Verdict::Fits;
    let leaving = |steps| {
        fill(stack, rooms, |room| {
            room.headroom() * u64::from(keeps_headroom) + BALANCE_STEP * steps
        })
    };
    let most_steps = rooms[0].free().get() / BALANCE_STEP.get();
    search::largest(0..=most_steps, |steps| leaving(steps).is_some())
        .and_then(leaving)
        .unwrap_or(default)
}

/// Fills each card as far as it goes, from the last, which takes the output and its logits.
fn fill(stack: &Stack, rooms: &[Room], spare: impl Fn(&Room) -> Bytes) -> Option<Vec<usize>> {
    let mut counts = vec![0; rooms.len()];
    let mut left = stack.slots.len();
    for (card, room) in rooms.iter().enumerate().rev() {
        let mut used =
            stack.beside_slots(card, left == stack.slots.len() && left > 0).total() + spare(room);
        // The first card holds things of its own, even with no slot.
        if card == 0 && used > room.free() {
            return None;
        }
        while let Some(slot) =
            stack.slots[..left].last().filter(|slot| used + slot.total() <= room.free())
        {
            used += slot.total();
            counts[card] += 1;
            left -= 1;
        }
    }
    (left == 0).then_some(counts)
}
