//! Where libraries are looked for, and what is said of one that does not load.

use std::env::consts::DLL_SUFFIX;
use std::ffi::OsStr;
use std::{env, fs};

use sycl_hal::loader::{Library, LoadError};

fn error_for(name: impl AsRef<OsStr>) -> LoadError {
    // SAFETY: no test has a library that loads.
    unsafe { Library::open(name) }.unwrap_err()
}

/// It is the only test here, since it changes the current directory.
#[test]
fn a_damaged_library_is_not_absent_unless_only_the_current_directory_has_it() {
    let (folder, name) = (tempfile::tempdir().unwrap(), format!("mock-driver{DLL_SUFFIX}"));
    let file = folder.path().join(&name);
    assert!(error_for(&file).is_absent);
    fs::write(&file, [b'x'; 1000]).unwrap();
    let before = env::current_dir().unwrap();
    env::set_current_dir(&folder).unwrap();
    let errors = [error_for(&file), error_for(format!("./{name}")), error_for(&name)];
    env::set_current_dir(before).unwrap();
    assert_eq!(errors.each_ref().map(|error| error.is_absent), [false, false, true], "{errors:?}");
    assert!(errors.iter().all(|error| error.to_string().contains(&name)), "{errors:?}");
}
