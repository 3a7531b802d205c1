//! Loads a driver's shared library at run time, and finds its entry points.
//!
//! No back end links to its driver, so a program starts on a machine that has none.

use std::error::Error as _;
use std::ffi::{CStr, OsStr, c_void};
use std::ptr;

use crate::os;

/// The file name of a driver's library on each operating system.
#[derive(Clone, Copy, Debug)]
pub struct LibraryName {
    /// On Linux and the BSDs. It has the version, since the bare `.so` comes only with development files.
    pub linux: &'static str,
    /// On macOS.
    pub macos: &'static str,
    /// On Windows.
    pub windows: &'static str,
}

impl AsRef<OsStr> for LibraryName {
    fn as_ref(&self) -> &OsStr {
        OsStr::new(match std::env::consts::OS {
            "macos" => self.macos,
            "windows" => self.windows,
            _ => self.linux,
        })
    }
}

/// The dynamic linker's reason why a library or a symbol did not load.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct LoadError {
    pub(crate) reason: String,
    /// Whether the library is not installed, as opposed to broken.
    pub is_absent: bool,
}

impl From<libloading::Error> for LoadError {
    fn from(error: libloading::Error) -> Self {
        let reason = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        Self { reason, is_absent: false }
    }
}

/// A loaded library. It is never unloaded, because drivers start threads and register exit handlers.
#[derive(Clone, Copy, Debug)]
pub struct Library(&'static libloading::Library);

impl Library {
    /// Loads the library with this name or path. A name is never looked for in the current directory.
    ///
    /// # Safety
    /// The library's initialisers are safe to run.
    pub unsafe fn open(name: impl AsRef<OsStr>) -> Result<Self, LoadError> {
        // SAFETY: the caller's promise.
        let library = unsafe { os::load_library(name.as_ref()) }?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// The exported function called `name`.
    ///
    /// # Safety
    /// `F` is a pointer type that suits that function.
    pub unsafe fn function<F: Copy>(self, name: &CStr) -> Result<F, LoadError> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        let found = unsafe { self.0.get::<F>(name) };
        found.map(|function| *function).map_err(|_| LoadError {
            reason: format!("it has no `{}`", name.to_string_lossy()),
            is_absent: false,
        })
    }

    /// The address of the exported function called `name`, or null.
    pub fn address(self, name: &CStr) -> *mut c_void {
        // SAFETY: any symbol can be read as an address.
        unsafe { self.function(name) }.unwrap_or(ptr::null_mut())
    }
}

/// A driver's opaque pointer to an object of type `T`.
#[repr(transparent)]
pub struct Handle<T>(pub *mut T);

// SAFETY: only `unsafe` code can use the pointer, and that must follow the driver's rules for threads.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    /// No object.
    pub const NULL: Self = Self(ptr::null_mut());

    /// The pointer without its type, as [`NativeDevice`](crate::NativeDevice) has it.
    pub fn as_ptr(self) -> *mut c_void {
        self.0.cast()
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// A function pointer that may be null, which is how `bindgen` translates C's.
pub trait Nullable {
    /// The pointer that is not null.
    type Function;
}

impl<F> Nullable for Option<F> {
    type Function = F;
}

/// Declares a struct with a pointer to each of a driver's functions, and its constructor `resolve`.
///
/// The functions are given either as declarations, `fn name(argument: Type) -> Type;`, or with the
/// [`Nullable`] types of generated bindings, `name: Type,`. Those that a driver may lack come last, are
/// marked `#[optional]`, and become `Option`s.
#[macro_export]
macro_rules! entry_points {
    (
        $(#[$doc:meta])* struct $table:ident;
        $(fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)+
        $(#[optional] fn $optional:ident($($o_argument:ident: $o_ty:ty),*) -> $o_result:ty;)*
    ) => {
        $crate::entry_points! {
            $(#[$doc])* struct $table;
            $($name: Option<unsafe extern "C" fn($($argument: $ty),*) -> $result>,)+
            $(#[optional] $optional: Option<unsafe extern "C" fn($($o_argument: $o_ty),*) -> $o_result>,)*
        }
    };
    (
        $(#[$doc:meta])* struct $table:ident;
        $($name:ident: $ty:ty,)+
        $(#[optional] $optional:ident: $optional_ty:ty,)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[allow(non_snake_case, reason = "the driver's names")]
        pub(crate) struct $table {
            $(pub(crate) $name: <$ty as $crate::loader::Nullable>::Function,)+
            $(pub(crate) $optional: $optional_ty,)*
        }

        impl $table {
            /// The names of the functions that are not optional.
            #[cfg(test)]
            pub(crate) const REQUIRED: &[&str] = &[$(stringify!($name)),+];

            /// Fails with the name of the first required function that is missing.
            ///
            /// # Safety
            /// `find` returns null, or the address of a function of the type declared for that name.
            unsafe fn resolve(
                find: impl Fn(&::std::ffi::CStr) -> *mut ::std::ffi::c_void,
            ) -> ::std::result::Result<Self, &'static str> {
                let find = |name: &str| find(&::std::ffi::CString::new(name).unwrap_or_default());
                // SAFETY: the caller's promise, and a null function pointer is `None`.
                unsafe {
                    Ok(Self {
                        $($name: ::std::mem::transmute::<*mut ::std::ffi::c_void, $ty>(
                            find(stringify!($name)),
                        )
                        .ok_or(stringify!($name))?,)+
                        $($optional: ::std::mem::transmute::<*mut ::std::ffi::c_void, $optional_ty>(
                            find(stringify!($optional)),
                        ),)*
                    })
                }
            }
        }
    };
}
