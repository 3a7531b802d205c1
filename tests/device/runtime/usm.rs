//! Unified shared memory, and pointers in data structures.

use std::sync::Arc;

use sycl::BackendKind;
use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

use super::{count, mix, step};

#[test]
fn each_kind_starts_as_zeros_and_works_as_a_buffer() {
    const LEN: usize = 100_000;
    on_each_device(|queue| {
        // The second round gets the memory of the first.
        let kinds = [Usm::device, Usm::host, Usm::shared].into_iter().zip([false, true, true]);
        for (allocate, is_in_reach) in kinds.clone().chain(kinds) {
            let (memory, copy) = (allocate(queue.device(), LEN)?, Buffer::zeroed(LEN));
            assert_holds(&memory, vec![0; LEN])?;
            queue.submit(|h| count(h, &copy, 0))?;
            queue.submit(|h| h.copy(&copy, &memory))?;
            memory.copy_from_slice(1, &[50])?;
            if is_in_reach {
                memory.host_write()?[1] += 1;
            }
            queue.submit(|h| h.prefetch(&memory))?;
            queue.submit(|h| mix(h, &memory, &copy))?;
            queue.submit(|h| h.copy(&copy.slice(1..), &memory.slice(1..)))?;
            let second = if is_in_reach { 51 } else { 50 };
            let rest = (2..LEN as u32).map(|i| step(i, i));
            assert_holds(&memory, [0, step(1, second)].into_iter().chain(rest))?;
        }
        Ok(())
    });
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "sycl::bytemuck")]
#[repr(C)]
struct Node {
    next: DevicePtr<Node>,
    counter: DevicePtr<u32>,
}

#[test]
fn a_kernel_follows_and_stores_pointers() {
    on_each_device(|queue| {
        let device = queue.device();
        let (nodes, counters) = (Usm::<Node>::shared(device, 5)?, Usm::<u32>::device(device, 5)?);
        let (first, outside) = (nodes.as_ptr(), nodes.as_ptr().at(5));
        let crooked = DevicePtr::from_address(first.address() + 8);
        for (index, node) in nodes.host_write()?.iter_mut().enumerate() {
            let next = [DevicePtr::NULL, first, first.at(1), outside, crooked][index];
            *node = Node { next, counter: counters.as_ptr().at(index) };
        }
        let ends = Buffer::filled(5, DevicePtr::NULL);
        queue.submit(|h| {
            let (nodes, ends, _) = (h.read(&nodes), h.write(&ends), h.write_ptr(&counters));
            h.parallel_for(5, move |i| {
                let mut at = first.at(i);
                while let Some(id) = nodes.id_of(at) {
                    // SAFETY: each node points to one of the counters, which the command has declared.
                    unsafe { nodes[id].counter.atomic() }.fetch_add(1, Ordering::Relaxed);
                    // SAFETY: `at` is one of the nodes.
                    at = unsafe { at.read() }.next;
                }
                // SAFETY: only this item has this counter.
                (i == 4).then(|| unsafe { nodes[i].counter.write(70) });
                ends.set(i, at);
            })
        })?;
        assert_holds(&counters, [3, 2, 1, 1, 70])?;
        assert_holds(&ends, [DevicePtr::NULL; 3].into_iter().chain([outside, crooked]))
    });
}

#[test]
fn it_is_refused_where_it_cannot_be_reached() {
    on_each_device(|queue| {
        let (device, host) = (queue.device(), host_queue()?);
        let memory = Usm::<u32>::device(device, 4)?;
        if device != host.device() {
            error_of(
                host.submit(|h| h.fill(&memory, 1)),
                ErrorKind::InvalidAccess,
                &["copy it to a `Buffer`"],
            );
        }
        // A device with unified memory may have mapped it.
        if device.device_type() == sycl::DeviceType::DiscreteGpu
            || device.native().is_ok() && super::unified::is_masked()
        {
            error_of(memory.host_read(), ErrorKind::InvalidAccess, &["`Usm::shared`"]);
        }
        error_of(Usm::<u64>::host(device, usize::MAX / 2), ErrorKind::OutOfMemory, &["at most"]);
        assert_holds(&memory, [0; 4])
    });
}

#[test]
fn other_code_s_memory_is_used_in_place_and_kept_until_its_work_is_done() {
    on_each_device(|queue| {
        let (device, owner) = (queue.device(), Arc::new(Usm::<u32>::device(queue.device(), 6)?));
        // SAFETY: the elements are the device's, and the owner does not use them meanwhile.
        let adopted =
            unsafe { Usm::from_native(device, owner.as_ptr().at(1), 4, Arc::clone(&owner)) };
        if !matches!(
            device.backend(),
            BackendKind::Cuda | BackendKind::LevelZero | BackendKind::OpenCl
        ) {
            error_of(adopted, ErrorKind::Unsupported, &["only the address"]);
            return Ok(());
        }
        let adopted = adopted?;
        queue.submit(|h| count(h, &adopted, 7))?;
        drop(adopted);
        assert_eq!(Arc::strong_count(&owner), 2);
        device.release_memory()?;
        assert_eq!(Arc::strong_count(&owner), 1);
        assert_holds(&owner, [0, 7, 8, 9, 10, 0])
    });
}
