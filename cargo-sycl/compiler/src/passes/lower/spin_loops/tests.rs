use super::*;
use crate::analysis::cycles::loops;
use crate::testing::parse;

/// A kernel whose `%p` is a buffer, and whose `body` follows the block `start` and leads to `done`.
fn marked(body: &str) -> Module {
    let mut module = parse(&format!(
        "declare i64 @sycl.launch_word(i32) declare void @sycl.fail(i32)
         declare void @sycl.uniform_barrier() declare i32 @sycl.hardware_local_id(i32)
         @tile = addrspace(3) global i32 poison
         define void @main_kernel() {{
           start: %word = call i64 @sycl.launch_word(i32 96)  %p = inttoptr i64 %word to ptr
           %id = call i32 @sycl.hardware_local_id(i32 0)  br label %a
           {body}
           done: ret void
         }}"
    ));
    mark(&mut module).unwrap();
    module.verify().unwrap();
    module
}

fn has_spin_loop(body: &str) -> bool {
    Builtin::Wait.is_called_in(&marked(body))
}

/// A loop that ends when a compare-and-swap of `%old` succeeds.
fn swapping(old: &str) -> String {
    format!(
        "a: %seen = phi i32 [0, %start], [%found, %a]  %old = {old}  %new = add i32 %old, 1
         %pair = cmpxchg ptr %p, i32 %old, i32 %new acquire monotonic
         %found = extractvalue {{i32, i1}} %pair, 0  %won = extractvalue {{i32, i1}} %pair, 1
         br i1 %won, label %done, label %a"
    )
}

/// A loop that exchanges at an index which grows by `step`.
fn probing(ordering: &str, step: &str) -> String {
    format!(
        "a: %i = phi i32 [%id, %start], [%next, %a]  %slot = getelementptr i32, ptr %p, i32 %i
         %found = atomicrmw xchg ptr %slot, i32 1 {ordering}  %next = add i32 %i, {step}
         %free = icmp eq i32 %found, 0  br i1 %free, label %done, label %a"
    )
}

#[test]
fn a_retry_spins_only_if_it_expects_another_value_than_it_found() {
    assert!(!has_spin_loop(&swapping("freeze i32 %seen")));
    assert!(!has_spin_loop(&swapping("load atomic i32, ptr %p monotonic, align 4")));
    assert!(has_spin_loop(&swapping("and i32 %seen, -2")));
    assert!(has_spin_loop(&swapping("freeze i32 %id")));
}

#[test]
fn a_search_spins_only_if_it_acquires_or_may_not_advance() {
    assert!(!has_spin_loop(&probing("monotonic", "1")));
    assert!(has_spin_loop(&probing("acquire", "1")));
    assert!(has_spin_loop(&probing("monotonic", "%found")));
}

/// Makes `body` run `last` on its way out. There `%same` equals `%p`, and `%q` comes from another accessor.
fn then(body: &str, last: &str) -> String {
    format!(
        "{} last: %one = call i64 @sycl.launch_word(i32 96)  %same = inttoptr i64 %one to ptr
         %other = call i64 @sycl.launch_word(i32 104)  %q = inttoptr i64 %other to ptr
         {last}  br label %done",
        body.replace("%done", "%last")
    )
}

const TICKETS: &str = "a: %job = atomicrmw add ptr %p, i32 1 monotonic
    %more = icmp ult i32 %job, 99  br i1 %more, label %a, label %done";

#[test]
fn a_search_or_a_work_queue_spins_if_its_buffer_may_be_released() {
    for body in [&probing("monotonic", "1"), TICKETS] {
        assert!(has_spin_loop(&then(body, "store atomic i32 0, ptr %same monotonic, align 4")));
        assert!(has_spin_loop(&then(body, "atomicrmw sub ptr %same, i32 1 monotonic")));
        assert!(has_spin_loop(&then(body, "store atomic i32 0, ptr %q monotonic, align 4")));
        let in_group = "store atomic i32 0, ptr addrspace(3) @tile monotonic, align 4";
        assert!(!has_spin_loop(&then(body, in_group)));
    }
    assert!(!has_spin_loop(&then(
        &probing("monotonic", "1"),
        "atomicrmw xchg ptr %same, i32 1 monotonic"
    )));
    assert!(has_spin_loop(&TICKETS.replace("monotonic", "acquire")));
}

#[test]
fn a_search_that_soon_gives_up_does_not_spin_whatever_else_is_written() {
    let search = "a: %left = phi i32 [512, %start], [%fewer, %b]  %i = phi i32 [%id, %start], [%next, %b]
        %slot = getelementptr i32, ptr %p, i32 %i  %found = atomicrmw xchg ptr %slot, i32 %id monotonic
        %free = icmp eq i32 %found, 0  br i1 %free, label %done, label %b
        b: %next = add i32 %i, 1  %fewer = add i32 %left, -1
        %full = icmp eq i32 %fewer, 0  br i1 %full, label %fail, label %a
        fail: call void @sycl.fail(i32 0) unreachable";
    let body = then(search, "store atomic i32 0, ptr %same monotonic, align 4");
    assert!(!has_spin_loop(&body));
    for (old, new) in [
        ("[512,", "[1000000,"),
        ("[512,", "[%id,"),
        ("%fewer, 0", "%fewer, %id"),
        ("%left, -1", "%left, %found"),
        ("i32 %i  %found", "i32 0  %found"),
        ("%id monotonic", "%id acquire"),
    ] {
        assert!(has_spin_loop(&body.replace(old, new)), "{new}");
    }
}

#[test]
fn a_counted_loop_with_an_exit_flag_spins_if_the_flag_is_set_outside_it() {
    let body = "a: %i = phi i32 [0, %start], [%next, %b]  %flag = load atomic i32, ptr %p monotonic, align 4
        %clear = icmp eq i32 %flag, 0  br i1 %clear, label %b, label %done
        b: store atomic i32 %i, ptr %p monotonic, align 4
        %next = add i32 %i, 1  %more = icmp ult i32 %next, %id  br i1 %more, label %a, label %done";
    assert!(!has_spin_loop(body));
    assert!(has_spin_loop(&then(body, "store atomic i32 1, ptr %same monotonic, align 4")));
    assert!(has_spin_loop(&body.replace("add i32 %i, 1", "add i32 %i, %flag")));
}

#[test]
fn counted_loops_and_work_queues_do_not_spin() {
    assert!(!has_spin_loop(
        "a: %i = phi i32 [0, %start], [%next, %b]  %old = atomicrmw xchg ptr %p, i32 %i acquire
         %fits = icmp ult i32 %old, 9  br i1 %fits, label %b, label %fail
         fail: call void @sycl.fail(i32 0) unreachable
         b: %next = add i32 %i, 1  %more = icmp ult i32 %next, %id  br i1 %more, label %a, label %done"
    ));
    assert!(!has_spin_loop(TICKETS));
}

#[test]
fn a_release_moves_into_the_loop_and_what_follows_it_does_not() {
    let mut module = marked(
        "a: %held = load atomic i32, ptr %p monotonic, align 4  %ours = icmp eq i32 %held, %id
         br i1 %ours, label %b, label %a
         b: store atomic i32 0, ptr %p release, align 4  store i32 1, ptr %p
         call void @sycl.uniform_barrier()  store atomic i32 2, ptr %p release, align 4  br label %done",
    );
    lower(&mut module, true).unwrap();
    module.verify().unwrap();
    let cfg = Cfg::of(builtin::kernel(&module));
    let [only] = &loops(&cfg, &(0..cfg.blocks.len()).collect())[..] else { panic!("{module}") };
    let code: Vec<_> = only.blocks.iter().flat_map(|&at| cfg.blocks[at].instructions()).collect();
    let accesses = |opcode| code.iter().filter(move |it| it.opcode() == opcode);
    assert!(accesses(Opcode::Store).map(|store| store.operand(0).as_u64()).eq([Some(0)]));
    // The polled address is computed inside the loop.
    assert!(accesses(Opcode::Load).map(|load| code.contains(&load.operand(0))).eq([true]));
}
