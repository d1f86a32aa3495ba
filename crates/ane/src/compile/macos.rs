//! The calls into Apple's private frameworks. They follow what `rane` and
//! `freedomtan/coreml_to_ane_hwx` do. This is type-checked, but has not yet been run on a Mac.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{fs, io, ptr};

use block2::{DynBlock, RcBlock};
use libloading::os::unix::{Library, RTLD_NOW};
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::{AnyClass, AnyObject, NSObject, NSObjectProtocol, Sel};
use objc2::{msg_send, sel};
use objc2_foundation::{
    NSArray, NSData, NSDictionary, NSError, NSNumber, NSString, NSTemporaryDirectory,
};

use super::{Error, MIL_FILE, Source};

/// The name of the compiled program.
const HWX_FILE: &str = "model.hwx";
/// `QOS_CLASS_DEFAULT`.
const QUALITY_OF_SERVICE: u32 = 21;
const IN_MEMORY_MODEL: &str = "_ANEInMemoryModel";

type Dictionary = NSDictionary<NSString, AnyObject>;
/// Takes a status, which is 0 for success, and a dictionary of details or nil.
type Callback = DynBlock<dyn Fn(u32, *mut NSObject)>;
type AnecCompile =
    unsafe extern "C" fn(options: &Dictionary, flags: &Dictionary, callback: &Callback) -> c_int;

/// Apple's compiler. Holding one shows that its frameworks are loaded.
pub struct Compiler {
    ane_compiler: &'static Library,
}

impl Compiler {
    /// Loads the frameworks.
    pub fn load() -> Result<Self, Error> {
        load_framework("AppleNeuralEngine")?;
        load_framework("ANEServices")?;
        Ok(Self {
            ane_compiler: load_framework("ANECompiler")?,
        })
    }

    /// Compiles the [`Source`] that was written to `folder` into a `.hwx` in `output`, for a
    /// `target` such as `h13`.
    pub fn write_hwx(&self, folder: &Path, target: &str, output: &Path) -> Result<(), Error> {
        let refused = |reason| Error::Refused {
            interface: "ANECCompile",
            reason,
        };
        // SAFETY: the type is the function's C declaration, and the library is never unloaded.
        let compile = unsafe { self.ane_compiler.get::<AnecCompile>(c"ANECCompile") }
            .map_err(|_| Error::Missing("the function ANECCompile".into()))?;
        let (from, to) = (folder_string(folder)?, folder_string(output)?);

        let failure = Arc::new(OnceLock::new());
        let callback = RcBlock::new({
            let failure = Arc::clone(&failure);
            move |status: u32, details: *mut NSObject| {
                if status != 0 {
                    // SAFETY: the compiler passes nil or an object that outlives the call.
                    let details =
                        unsafe { details.as_ref() }.map(|details| format!(", {details:?}"));
                    _ = failure.set(format!("status {status}{}", details.unwrap_or_default()));
                }
            }
        });
        let code = autoreleasepool(|_| {
            let network = dictionary([
                ("NetworkSourceFileName", &NSString::from_str(MIL_FILE)),
                ("NetworkSourcePath", &from),
            ]);
            let options = dictionary([
                ("InputNetworks", &NSArray::from_slice(&[&*network])),
                ("OutputFilePath", &to),
                ("OutputFileName", &NSString::from_str(HWX_FILE)),
            ]);
            let flags = dictionary([("TargetArchitecture", &NSString::from_str(target))]);
            // SAFETY: the arguments are live objects of the declared types. The callback owns what
            // it uses and shares it safely, whichever thread calls it.
            unsafe { compile(&options, &flags, &callback) }
        });
        match failure.get() {
            Some(reason) => Err(refused(reason.clone())),
            None if code != 0 => Err(refused(format!("code {code}"))),
            None if !output.join(HWX_FILE).is_file() => {
                Err(refused(format!("it wrote no {HWX_FILE}")))
            }
            None => Ok(()),
        }
    }

    /// Has the system's daemon compile `source` for this Mac, and copies the working folder to
    /// `keep_as` whether or not that succeeds.
    pub fn compile_in_memory(&self, source: &Source, keep_as: &Path) -> Result<(), Error> {
        autoreleasepool(|_| {
            let model = InMemoryModel::new(source)?;
            // The daemon looks here, whatever TMPDIR says. A folder that is already there belongs to
            // another program with the same model, and is left to it.
            let working = Path::new(&NSTemporaryDirectory().to_string()).join(model.identifier()?);
            let is_ours = !working.exists();
            let compiled = source.write_to(&working).and_then(|()| model.compile());
            let copied = copy_folder(&working, keep_as).map_err(|error| unwritable(keep_as, error));
            if is_ours {
                _ = fs::remove_dir_all(&working);
            }
            compiled.and(copied)
        })
    }
}

/// An `_ANEInMemoryModel`.
struct InMemoryModel(Retained<NSObject>);

impl InMemoryModel {
    fn new(source: &Source) -> Result<Self, Error> {
        let descriptors = class(
            c"_ANEInMemoryModelDescriptor",
            sel!(modelWithMILText:weights:optionsPlist:),
        )?;
        let models = class(c"_ANEInMemoryModel", sel!(inMemoryModelWithDescriptor:))?;
        let text = NSData::with_bytes(source.text.as_bytes());
        let (paths, entries): (Vec<_>, Vec<_>) = (source.weights.iter())
            .map(|(member, data)| {
                let entry = dictionary([
                    ("offset", &NSNumber::new_i32(0)),
                    ("data", &NSData::with_bytes(data)),
                ]);
                (NSString::from_str(&format!("@model_path/{member}")), entry)
            })
            .unzip();
        let weights = NSDictionary::from_retained_objects(
            &Vec::from_iter(paths.iter().map(|path| &**path)),
            &entries,
        );

        // SAFETY: the class has this method, which takes three objects, the last of which may be
        // nil, and returns an object or nil.
        let descriptor: Option<Retained<NSObject>> = unsafe {
            msg_send![descriptors, modelWithMILText: &*text, weights: &*weights, optionsPlist: ptr::null::<AnyObject>()]
        };
        let descriptor =
            descriptor.ok_or_else(|| refused("it made no descriptor of the text".into()))?;
        // SAFETY: the class has this method, which takes a descriptor and returns an object or nil.
        let model: Option<Retained<NSObject>> =
            unsafe { msg_send![models, inMemoryModelWithDescriptor: &*descriptor] };
        model
            .map(Self)
            .ok_or_else(|| refused("it made no model of the descriptor".into()))
    }

    /// A digest of the program and its weights, fit to name a folder.
    fn identifier(&self) -> Result<String, Error> {
        self.require(sel!(hexStringIdentifier))?;
        // SAFETY: the model has this method, which returns a string or nil.
        let identifier: Option<Retained<NSString>> =
            unsafe { msg_send![&*self.0, hexStringIdentifier] };
        let is_plain = |name: &String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        (identifier
            .map(|identifier| identifier.to_string())
            .filter(is_plain))
        .ok_or_else(|| refused("the model has no usable identifier".into()))
    }

    fn compile(&self) -> Result<(), Error> {
        self.require(sel!(compileWithQoS:options:error:))?;
        let mut error: Option<Retained<NSError>> = None;
        // SAFETY: the model has this method, which takes an unsigned int, a dictionary and the
        // place for an error, and returns a BOOL.
        let is_compiled: bool = unsafe {
            msg_send![&*self.0, compileWithQoS: QUALITY_OF_SERVICE, options: &*Dictionary::new(), error: &mut error]
        };
        match error {
            _ if is_compiled => Ok(()),
            Some(error) => Err(refused(format!("{error:?}"))),
            None => Err(refused("it gave no reason".into())),
        }
    }

    fn require(&self, method: Sel) -> Result<(), Error> {
        let missing = || Error::Missing(format!("the method {method} of {IN_MEMORY_MODEL}"));
        self.0
            .respondsToSelector(method)
            .then_some(())
            .ok_or_else(missing)
    }
}

/// Objective-C classes cannot be unloaded, so neither is the framework.
fn load_framework(name: &str) -> Result<&'static Library, Error> {
    let path = format!("/System/Library/PrivateFrameworks/{name}.framework/{name}");
    // SAFETY: this is a system framework, whose initialisers ask nothing of the caller.
    let library = unsafe { Library::open(Some(&path), RTLD_NOW) };
    let library =
        library.map_err(|error| Error::Missing(format!("the framework {name} ({error})")))?;
    Ok(Box::leak(Box::new(library)))
}

/// The class `name`, if it has the class method `method`.
fn class(name: &CStr, method: Sel) -> Result<&'static AnyClass, Error> {
    let class = AnyClass::get(name).filter(|class| class.class_method(method).is_some());
    class
        .ok_or_else(|| Error::Missing(format!("the method {method} of {}", name.to_string_lossy())))
}

/// An absolute path that ends in a slash, as the known callers of `ANECCompile` pass it.
fn folder_string(folder: &Path) -> Result<Retained<NSString>, Error> {
    let absolute = std::path::absolute(folder).map_err(|error| unwritable(folder, error))?;
    let text = absolute
        .to_str()
        .ok_or_else(|| unwritable(folder, io::Error::other("the path is not UTF-8")))?;
    Ok(NSString::from_str(&format!("{text}/")))
}

fn dictionary<const N: usize>(entries: [(&str, &AnyObject); N]) -> Retained<Dictionary> {
    let keys = entries.map(|(key, _)| NSString::from_str(key));
    NSDictionary::from_slices(
        &keys.each_ref().map(|key| &**key),
        &entries.map(|(_, value)| value),
    )
}

fn refused(reason: String) -> Error {
    Error::Refused {
        interface: IN_MEMORY_MODEL,
        reason,
    }
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::File {
        verb: "write",
        path: path.to_owned(),
        error,
    }
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            copy_folder(&from, &to)?;
        } else if from.is_file() {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}
