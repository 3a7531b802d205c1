//! The grids, variants and parameters with which launches reach the driver, and the errors of those
//! that do not.

use sycl_abi::features::DeviceFeature;
use sycl_abi::guard::{Guard, Relation, Step};

use super::mock::{self, Load, Setup};
use super::{arguments, launch};
use crate::runtime::LaunchShape;
use crate::{Buffer, ErrorKind, NdRange, Result};

#[test]
fn a_large_launch_is_split_and_covers_each_group_once() -> Result<()> {
    let mut setup = Setup::new(24);
    setup.info.max_groups = [4, 2, 3];
    let (queue, log) = setup.open();
    queue.submit(|h| h.parallel_for_work_group([3, 5, 9], [1, 1, 1], |_| {}))?;
    let mut counts = [[[0; 9]; 5]; 3];
    for piece in &log.lock().launches {
        let along = |axis: usize| {
            (piece.header.group_offset[axis] as usize..).take(piece.groups[axis] as usize)
        };
        along(2).for_each(|z| along(1).for_each(|y| along(0).for_each(|x| counts[z][y][x] += 1)));
    }
    assert_eq!((counts, log.lock().launches.len()), ([[[1; 9]; 5]; 3], 9));
    Ok(())
}

#[test]
fn the_parts_of_a_long_launch_cover_each_group_once() -> Result<()> {
    let (queue, log) = Setup::new(24).open();
    for [depth, height, width] in [[1, 1, 200_000], [2, 3, 5000], [70, 50, 90], [4001, 2, 3]] {
        let launch = queue
            .submit(|h| h.parallel_for_work_group([depth, height, width], [1, 1, 1024], |_| {}));
        launch?.wait()?;
        let parts = std::mem::take(&mut log.lock().launches);
        let mut counts = vec![0; depth * height * width];
        for part in &parts {
            let along = |axis: usize| {
                (part.header.group_offset[axis] as usize..).take(part.groups[axis] as usize)
            };
            for row in along(2).flat_map(|z| along(1).map(move |y| z * height + y)) {
                along(0).for_each(|x| counts[row * width + x] += 1);
            }
        }
        assert!(parts.len() > 1 && counts.iter().all(|&count| count == 1));
    }
    Ok(())
}

#[test]
fn a_long_launch_holds_up_no_submit_and_stops_at_its_failure() -> Result<()> {
    let (queue, log) = Setup::new(arguments(0)).open();
    let output = Buffer::<u32>::zeroed(4);
    log.lock().panic_with = Some(42);
    log.lock().is_busy = true;
    let event = launch(&queue, isize::MAX as usize, [], &output)?;
    log.lock().is_busy = false;
    assert_eq!(event.wait().unwrap_err().kind(), ErrorKind::KernelPanic);
    assert_eq!(output.get(0).unwrap_err().kind(), ErrorKind::KernelPanic);
    assert_eq!(log.lock().launches.len(), 1);
    Ok(())
}

#[test]
fn a_range_gets_a_group_that_suits_its_extent() -> Result<()> {
    let (queue, _) = Setup::new(0).open();
    let group = |extent: [usize; 3]| {
        LaunchShape::for_range(queue.device().descriptor(), extent).map(|it| it.group_size)
    };
    assert_eq!(group([1, 1080, 1920])?, [32, 8, 1]);
    assert_eq!(group([1, 1, 100_000])?, [256, 1, 1]);
    assert_eq!(group([1, 100_000, 1])?, [1, 256, 1]);
    assert_eq!(group([1, 100_000, 4])?, [4, 64, 1]);
    assert_eq!(group([100_000, 1, 1])?, [1, 1, 64]);
    assert!(group([0, usize::MAX, usize::MAX]).is_ok());
    assert_eq!(group([2, 1 << 31, 1 << 31]).unwrap_err().kind(), ErrorKind::InvalidLaunch);
    Ok(())
}

#[test]
fn a_driver_for_the_cpu_gets_the_largest_groups_that_keep_its_cores_busy() -> Result<()> {
    let mut setup = Setup::new(0);
    setup.info.preferred_groups = sycl_hal::PreferredGroups::Largest;
    let (queue, _) = setup.open();
    let items = |count: usize| {
        LaunchShape::for_range(queue.device().descriptor(), count).map(|it| it.group_size[0])
    };
    assert_eq!([items(5000)?, items(1 << 20)?], [256, 1024]);
    Ok(())
}

#[test]
fn only_the_groups_that_the_runtime_chooses_keep_to_a_preferred_limit() -> Result<()> {
    let mut setup = Setup::new(0);
    setup.info.preferred_groups = sycl_hal::PreferredGroups::AtMost(32);
    setup.info.simd_width = Some(1);
    let (queue, _) = setup.open();
    let device = queue.device().descriptor();
    for count in [3, 1 << 20] {
        assert_eq!(LaunchShape::for_range(device, count)?.group_size, [32, 1, 1]);
    }
    assert_eq!(LaunchShape::for_range(device, [512, 512])?.group_size, [32, 1, 1]);
    assert_eq!(LaunchShape::for_reduction::<f32, _>(device, 1 << 20)?.group_size, [1; 3]);
    assert_eq!(LaunchShape::for_groups(device, 4, 256, 0)?.group_size, [256, 1, 1]);
    Ok(())
}

#[test]
fn a_reduction_fits_the_device_whatever_its_element() -> Result<()> {
    let (queue, _) = Setup::new(0).open();
    let shape = |groups, items, local_bytes| LaunchShape {
        groups: [groups, 1, 1],
        first_group: [0; 3],
        max_part_groups: None,
        group_size: [items, 1, 1],
        local_bytes,
    };
    let device = queue.device().descriptor();
    assert_eq!(LaunchShape::for_reduction::<f32, _>(device, 0)?, shape(1, 256, 1024));
    assert_eq!(LaunchShape::for_reduction::<f32, _>(device, 1 << 27)?, shape(48, 256, 1024));
    let in_parts =
        LaunchShape { max_part_groups: std::num::NonZero::new(256), ..shape(1 << 21, 256, 1024) };
    assert_eq!(LaunchShape::for_reduction::<f32, _>(device, 1 << 40)?, in_parts);
    assert_eq!(LaunchShape::for_reduction::<[u8; 100], _>(device, 65)?, shape(2, 16, 1600));
    assert_eq!(LaunchShape::for_reduction::<[u8; 1 << 20], _>(device, 1000)?, shape(16, 1, 0));
    Ok(())
}

#[test]
fn each_launch_takes_the_first_variant_whose_guard_holds() -> Result<()> {
    // The extent is at most the output's length. Only the general variant takes a slot.
    let steps = vec![Step::Argument(0, 8), Step::Argument(16, 8)];
    let mut fast = mock::variant(b"fast");
    fast.guard =
        Some(Guard { steps, claims: vec![(0, Relation::LessOrEqual, 1)], ..Guard::default() });
    fast.can_fail = false;
    let mut setup = Setup::new(arguments(0));
    setup.kernel.variants.insert(0, fast);
    let (queue, log) = setup.open();
    for (extent, len) in [(8, 8), (8, 8), (8, 7), (8, 9), (10, 9)] {
        launch(&queue, extent, [], &Buffer::zeroed(len))?;
    }
    let log = log.lock();
    let general: Vec<_> = log.launches.iter().map(|launch| launch.header.slot != 0).collect();
    assert_eq!(general, [false, false, true, false, true]);
    assert!(log.loads.iter().map(|load| &load.code[..]).eq([&b"fast"[..], b"general"]));
    assert_eq!(log.launches[4].first_argument, 10);
    Ok(())
}

#[test]
fn a_device_without_matrix_units_takes_the_fallback() -> Result<()> {
    let (mut for_units, mut for_others) = (mock::variant(b"units"), mock::variant(b"others"));
    for_units.images[0].needs.insert(DeviceFeature::JointMatrices);
    for_others.images.clear();
    let mut setup = Setup::new(arguments(0));
    setup.kernel.variants.splice(..0, [for_units, for_others]);
    let (queue, log) = setup.open();
    launch(&queue, 1, [], &Buffer::zeroed(1))?;
    assert!(log.lock().loads.iter().map(|load| &load.code[..]).eq([b"general"]));
    Ok(())
}

#[test]
fn a_kernel_is_compiled_once_for_each_group_and_local_extent() -> Result<()> {
    let mut setup = Setup::new(24);
    (setup.kernel.variants[0].specialised, setup.kernel.variants[0].local_bytes) =
        (vec![0, 8], 128);
    let (queue, log) = setup.open();
    let run = |group, len| {
        queue.submit(|h| {
            let (_first, tile) = (h.local::<u8, _>(3), h.local::<u32, _>(len));
            h.parallel_for(NdRange::new(64, group), move |_| tile.set(0, 0))
        })
    };
    for (group, len) in [(8, 5), (8, 6), (16, 5), (8, 5)] {
        run(group, len)?;
    }
    let load = |group, len| Load {
        code: b"general".into(),
        group_size: [group, 1, 1],
        local_bytes: 128 + 16 + 4 * len,
        specialised: vec![16, len],
    };
    assert_eq!(log.lock().loads, [load(8, 5), load(8, 6), load(16, 5)]);

    run(8, 1020)?;
    assert_eq!(run(8, 1021).unwrap_err().kind(), ErrorKind::InvalidLaunch);
    Ok(())
}

#[test]
fn a_device_offers_only_what_images_can_use() -> Result<()> {
    let mut setup = Setup::new(8);
    (setup.info.max_group_items, setup.info.max_group_size) = (8192, [8192; 3]);
    setup.info.local_memory = 4096;
    setup.kernel.variants[0].local_bytes = 4224;
    let (queue, _) = setup.open();
    assert_eq!(
        (queue.device().max_work_group_size(), queue.device().local_mem_size()),
        (1024, 3968)
    );

    let error = queue.submit(|h| h.parallel_for_work_group(1, 1, |_| {})).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidLaunch);
    let start = "kernel `app::kernel` (app.rs:1) needs 4224 bytes of work-group memory, and \
                 cuda:0 (Mock) has 3968. These would do";
    assert!(error.to_string().starts_with(start), "{error}");
    Ok(())
}

#[test]
fn a_lacking_feature_names_the_kernel_the_line_and_another_device() -> Result<()> {
    let mut setup = Setup::new(arguments(0));
    setup.kernel.variants[0].images[0].needs.insert(DeviceFeature::Float64);
    setup.kernel.causes.push((DeviceFeature::Float64, mock::location(3)));
    let ((queue, log), output) = (setup.open(), Buffer::filled(1, 9));
    let error = launch(&queue, 1, [], &output).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    let start = "kernel `app::kernel` (app.rs:1) needs `f64` arithmetic (at app.rs:3), which \
                 cuda:0 (Mock) lacks. A literal such as `0.3` is an `f64` unless its use says \
                 otherwise: write `0.3f32`. These would do, through SYCL_DEVICE: host:0 (Host CPU).";
    assert!(error.to_string().starts_with(start), "{error}");
    assert_eq!((log.lock().loads.len(), output.get(0)?), (0, 9));
    queue.wait()
}

#[test]
fn a_kernel_without_an_image_says_how_to_build_one() {
    let mut setup = Setup::new(arguments(0));
    setup.formats.clear();
    let error = launch(&setup.open().0, 1, [], &Buffer::zeroed(1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoImage);
    assert!(error.to_string().contains("`cargo sycl build --targets nvptx`"), "{error}");
}

#[test]
fn spilled_arguments_and_relocated_constants_are_on_the_device() -> Result<()> {
    #[derive(Clone, Copy)]
    #[repr(align(1024))]
    struct Table([u8; 1024]);

    let mut setup = Setup::new(2048).on_one_stream();
    let variant = &mut setup.kernel.variants[0];
    mock::set_spilling(variant, true);
    variant.images[0].constants.parts = [5u64, 3].map(|it| it.to_le_bytes().into()).into();
    variant.images[0].constants.relocations = vec![8];
    let (queue, log) = setup.open();
    let mut allocations = None;
    for value in [1, 2] {
        let table = Table([value; 1024]);
        queue.submit(|h| h.parallel_for(1, move |i| assert_ne!({ table }.0[i], 0)))?;
        let log = log.lock();
        let header = log.launches.last().unwrap().header;
        assert_eq!(header.arguments % 1024, 0);
        // SAFETY: both addresses are of the mock's live allocations, which are at least so large.
        unsafe {
            assert_eq!(*mock::at::<[u8; 1024]>(header.arguments + 1024), table.0);
            assert_eq!(*mock::at::<[u64; 2]>(header.constants), [5, header.constants + 3]);
        }
        assert_eq!(*allocations.get_or_insert(log.allocations), log.allocations);
    }
    Ok(())
}

#[test]
fn lacking_sub_groups_gives_the_advice_of_the_back_end() {
    let mut setup = Setup::new(arguments(0));
    setup.info.sub_group_advice = Some("They take an extension which Mesa has from 24.1 on.");
    setup.kernel.variants[0].images[0].needs.insert(DeviceFeature::SubGroups);
    let error = launch(&setup.open().0, 1, [], &Buffer::zeroed(1)).unwrap_err();
    assert!(error.to_string().contains("which Mesa has from 24.1 on"), "{error}");
}
