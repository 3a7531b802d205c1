//! Nothing that belongs to a command, a launch or a group outlives it.
use std::sync::Mutex;

use sycl::prelude::*;

fn accessor_leaves_submit(queue: Queue, x: Buffer<u32>) {
    let mut kept = None;
    let _ = queue.submit(|h| {
        // error: escapes
        kept = Some(h.read(&x));
        h.parallel_for(1, |_| {})
    });
}

fn accessor_enters_another_command(queue: Queue, x: Buffer<u32>) {
    let _ = queue.submit(|outer| {
        let x = outer.write(&x);
        // error: `'static`
        let _ = queue.submit(|inner| inner.parallel_for(1, move |i| x.set(i, 0)));
        outer.parallel_for(1, |_| {})
    });
}

fn slice_leaves_kernel(queue: Queue, x: Buffer<u32>) {
    static KEPT: Mutex<&[u32]> = Mutex::new(&[]);
    let _ = queue.submit(|h| {
        let x = h.read(&x);
        // error: `'static`
        h.parallel_for(1, move |_| *KEPT.lock().unwrap() = x.as_slice())
    });
}

fn slice_waits_for_the_next_replay<'h>(h: Handler<'h>, x: Buffer<u32>) -> Command<'h> {
    let (x, kept): (_, &Mutex<&'h [u32]>) = (h.read(&x), Box::leak(Box::default()));
    // error: escapes
    h.parallel_for(1, move |_| *kept.lock().unwrap() = x.as_slice())
}

fn element_leaves_kernel(queue: Queue, x: Buffer<u32>) {
    static KEPT: Mutex<Option<&mut u32>> = Mutex::new(None);
    // error: `'static`
    let _ = queue.submit(|h| h.parallel_for_each(&x, |_, x| *KEPT.lock().unwrap() = Some(x)));
}

fn item_leaves_kernel(h: Handler<'_>) -> Command<'_> {
    h.parallel_for(NdRange::new(1, 1), |it| {
        // error: `'static`
        let _: NdItem<'static> = it;
    })
}

fn private_leaves_group(h: Handler<'_>) -> Command<'_> {
    h.parallel_for_work_group(1, 1, |g| {
        // error: `'static`
        let _: Private<'static, u32> = g.private(0);
    })
}

fn view_outlives_array(g: &Group) {
    let view = {
        let tile = g.local::<u32, 4>();
        // error: does not live long enough
        tile.view()
    };
    view.set(0, 0);
}

fn slice_leaves_host_task(queue: Queue, x: Buffer<u32>) {
    static KEPT: Mutex<&[u32]> = Mutex::new(&[]);
    let _ = queue.submit(|h| {
        let x = h.host_read(&x);
        h.host_task(move || {
            // error: `'static`
            *KEPT.lock().unwrap() = Box::leak(Box::new(x));
            Ok(())
        })
    });
}

fn host_task_borrows(queue: Queue) {
    let mut local = 0;
    let _ = queue.submit(|h| {
        // error: does not live long enough
        h.host_task(|| Ok(local += 1))
    });
}

fn slice_outlives_host_accessor(x: Buffer<u32>) -> u32 {
    let accessor = x.host_read().unwrap();
    let elements: &[u32] = &accessor;
    // error: borrowed
    drop(accessor);
    elements[0]
}

fn local_enters_buffer<'h>(x: sycl::TaskWrite<'h, &'static str>, text: &str) {
    // error: `'static`
    let mut x: sycl::TaskWrite<'h, &str> = x; x[0] = text;
}

fn buffer_takes_a_weaker_element(
    x: &Buffer<for<'a> fn(&'a str) -> &'static str>,
) -> &Buffer<fn(&'static str) -> &'static str> {
    // error: more general
    x
}

fn main() {}
