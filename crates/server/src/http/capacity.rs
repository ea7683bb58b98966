//! A limited resource, such as memory or connections, of which no one address may take much.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use super::rates::Address;

pub(super) struct Capacity {
    most_each: usize,
    most_in_all: usize,
    /// The total, and each address's part of it.
    taken: Mutex<(usize, HashMap<Address, usize>)>,
}

/// Given back when it is dropped.
pub(super) struct Reservation {
    of: Arc<Capacity>,
    address: Address,
    amount: usize,
}

impl Capacity {
    pub(super) fn new(most_each: usize, most_in_all: usize) -> Arc<Self> {
        Arc::new(Self { most_each, most_in_all, taken: Mutex::default() })
    }

    pub(super) fn take(self: &Arc<Self>, address: Address, amount: usize) -> Option<Reservation> {
        let (total, each) = &mut *self.taken.lock().expect("nothing panics under this lock");
        let own = each.get(&address).unwrap_or(&0) + amount;
        if own > self.most_each || *total + amount > self.most_in_all {
            return None;
        }
        *total += amount;
        each.insert(address, own);
        Some(Reservation { of: self.clone(), address, amount })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let (total, each) = &mut *self.of.taken.lock().expect("nothing panics under this lock");
        *total -= self.amount;
        match each.remove(&self.address).unwrap_or(0) - self.amount {
            0 => {}
            rest => drop(each.insert(self.address, rest)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_address_leaves_room_for_others_and_gives_its_own_back() {
        let (capacity, [one, two, three]) =
            (Capacity::new(4, 7), [1, 2, 3].map(|host| Address::of([192, 0, 2, host].into())));
        let held = [capacity.take(one, 3), capacity.take(one, 2), capacity.take(two, 4), capacity.take(three, 1)];
        assert_eq!(held.each_ref().map(Option::is_some), [true, false, true, false]);
        drop(held);
        assert!(capacity.take(one, 4).is_some() && capacity.taken.lock().unwrap().1.is_empty());
    }
}
