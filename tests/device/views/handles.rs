//! Shared handles, copies and casts of a buffer.

use sycl::bytemuck::cast_slice;
use sycl_tests::prelude::*;

use super::numbered;

#[test]
fn a_shared_handle_sees_writes_and_a_copy_does_not() {
    on_each_device(|queue| {
        let values = numbered([2, 3]);
        let (shared, copy) = (values.share(), values.to_buffer(queue)?);
        queue.submit(|h| h.fill(&values, 9))?;
        drop(values);
        assert_eq!(copy.extent(), [2, 3]);
        assert_holds(&shared, [9; 6])?;
        assert_holds(&copy, 0..6)
    });
}

#[test]
fn any_part_of_a_cast_has_the_bytes_that_a_slice_would() {
    on_each_device(|queue| {
        let (mut rng, pattern) = (fastrand::Rng::with_seed(4), [0x0102u16, 0x0304, 0x0506]);
        for _ in 0..40 {
            // The pattern is not written until it is needed, and then from the middle of an element.
            let (buffer, model) = (Buffer::filled(8, pattern), [pattern; 8]);
            let (bytes, mut model) = (buffer.cast::<u8>()?, cast_slice::<_, u8>(&model).to_vec());
            let start = rng.usize(..48);
            let range = start..rng.usize(start..=48);
            let part = bytes.slice(range.clone());
            assert_eq!(part.to_vec()?, model[range.clone()]);
            assert_eq!(part.to_buffer(queue)?.to_vec()?, model[range]);

            let word = rng.usize(..6);
            queue.submit(|h| h.fill(&bytes.cast::<u64>().unwrap().slice(word..=word), u64::MAX))?;
            model[8 * word..][..8].fill(0xff);
            assert_eq!(cast_slice::<_, u8>(&buffer.host_read()?), model);
        }
        Ok(())
    });
}

#[test]
fn a_cast_minds_size_and_alignment() -> sycl::Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "sycl::bytemuck")]
    #[repr(C, align(32))]
    struct Wide([u8; 32]);

    let (bytes, invalid) = (Buffer::from_vec(vec![1u8; 64]), ErrorKind::InvalidAccess);
    assert_eq!(*bytes.cast::<u128>()?.host_read()?, [u128::MAX / 255; 4]);
    assert_eq!(*Buffer::<u8>::from_vec(vec![]).cast::<u64>()?.host_read()?, []);
    assert_eq!(Buffer::<Wide>::zeroed(2).cast::<u8>()?.slice(32..).cast::<Wide>()?.len(), 1);
    error_of(bytes.cast::<Wide>(), invalid, &["aligned to 32 bytes"]);
    error_of(bytes.slice(2..6).cast::<u32>(), invalid, &["`u8` to `u32`", "starts 2 bytes into"]);
    error_of(bytes.slice(..6).cast::<u32>(), invalid, &["a row of 6 is not a whole number"]);
    error_of(bytes.share().reshape([32, 2])?.cast::<u32>(), invalid, &["a row of 2"]);
    error_of(bytes.cast::<()>(), invalid, &["of 0 bytes"]);

    let words = bytes.cast::<u32>()?;
    let mixed = sycl_tests::devices::host_queue()?.submit(|h| {
        let _ = (h.write(&bytes), h.write(&words));
        h.prefetch(&bytes)
    });
    error_of(mixed, invalid, &["different alignments"]);
    Ok(())
}
