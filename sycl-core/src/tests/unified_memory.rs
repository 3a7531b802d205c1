//! Buffers on a GPU that has the host's memory.

use parking_lot::Mutex;

use super::mock::{Log, Setup};
use super::{arguments, launch};
use crate::{Buffer, Queue, Result};

const LEN: usize = 1 << 18;

fn open(imports: bool) -> (Queue, &'static Mutex<Log>) {
    let mut setup = Setup { imports, ..Setup::new(arguments(1)) };
    setup.info.has_unified_memory = true;
    setup.open()
}

fn moved(log: &Mutex<Log>) -> [usize; 2] {
    let log = log.lock();
    [log.uploaded, log.downloaded]
}

#[test]
fn a_vector_is_imported_until_its_work_is_done() -> Result<()> {
    let ((queue, log), elements) = (open(true), vec![3; LEN]);
    let (address, buffer) = (elements.as_ptr(), Buffer::from_vec(elements));
    launch(&queue, 4, [&buffer.slice(4..)], &buffer.slice(..4))?;
    assert_eq!(buffer.host_read()?.as_ptr(), address);
    assert_eq!(moved(log), [0; 2]);
    assert_eq!(log.lock().allocations, 0);

    queue.submit(|h| h.fill(&buffer, 4))?;
    drop(buffer);
    assert_eq!(log.lock().imports, 1);
    queue.wait()?;
    assert_eq!(log.lock().imports, 0);
    Ok(())
}

#[test]
fn a_vector_that_cannot_be_imported_moves_once() -> Result<()> {
    let ((queue, log), input) = (open(false), Buffer::from_vec(vec![3; LEN]));
    let (before, output) = (input.host_read()?.as_ptr(), Buffer::zeroed(LEN));
    queue.submit(|h| h.copy(&input, &output))?;
    let after = input.host_read()?.as_ptr();
    queue.submit(|h| h.fill(&input, 4))?;
    assert!(before != after && after == input.host_read()?.as_ptr());
    assert!(*output.host_read()? == vec![3; LEN] && *input.host_read()? == vec![4; LEN]);
    assert_eq!(moved(log), [0; 2]);
    Ok(())
}

#[test]
fn the_hosts_copy_stays_under_an_accessor() -> Result<()> {
    for imports in [false, true] {
        let ((queue, _), input) = (open(imports), Buffer::from_vec(vec![3; LEN]));
        let (held, output) = (input.host_read()?, Buffer::zeroed(LEN));
        queue.submit(|h| h.copy(&input, &output))?.wait()?;
        // This would get the memory, if that had been freed.
        let _other = std::hint::black_box(Buffer::from_vec(vec![4u32; LEN]));
        assert!(*held == vec![3; LEN] && *output.host_read()? == vec![3; LEN]);
    }
    Ok(())
}

#[test]
fn an_input_outlives_the_device_that_imported_it() -> Result<()> {
    let ((queue, log), input) = (open(true), Buffer::from_vec(vec![3; LEN]));
    launch(&queue, 4, [&input], &Buffer::zeroed(4))?;
    log.lock().is_lost = true;
    assert!(queue.wait().is_err());
    let (other, copy) = (Setup::new(0).open().0, Buffer::zeroed(LEN));
    other.submit(|h| h.copy(&input, &copy))?;
    assert!(*input.host_read()? == vec![3; LEN] && *copy.host_read()? == vec![3; LEN]);
    Ok(())
}
