//! The disk cache, and life without a compiler.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use cruller_tests::{Cl, Sandbox, artifact, raw::*};

use super::{check_build, result, with_worker_after, workers, writing};

fn entries(home: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(home.join("cache")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.file_name().unwrap().len() >= 32).collect()
}

/// Whether `job` had to start a worker.
fn compiles(job: impl FnOnce()) -> bool {
    // SAFETY: the platform is live.
    unsafe { clUnloadPlatformCompiler(Cl::new().platform) };
    job();
    !workers().is_empty()
}

#[test]
fn a_hit_needs_no_worker_and_keeps_the_log() {
    let sandbox = Sandbox::new();
    let build = || {
        let (cl, source) = (Cl::new(), format!("#warning careful\n{}", writing(1)));
        print!("{}", compiles(|| assert!(cl.build(&source, "").log().contains("careful"))));
    };
    assert_eq!([sandbox.run(build).stdout, sandbox.run(build).stdout], ["true", "false"]);
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&sandbox.folder().join("cache")), mode(&entries(sandbox.folder())[0])], [0o700, 0o600]);
}

#[test]
fn a_hit_depends_on_the_files_read_or_missed_and_on_the_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("one/late/v.h", "#define V 1");
    sandbox.write("two/late/v.h", "#define V 2");
    sandbox.run(|| {
        let (cl, source) = (Cl::new(), format!("#include <v.h>\n{}", writing("V")));
        let check = |value| compiles(|| assert_eq!(result(&cl, &cl.build(&source, "-I early -I late")), value));
        for (folder, value, is_miss) in [("one", 1, true), ("../two", 2, true), ("../one", 1, false)] {
            std::env::set_current_dir(folder).unwrap();
            assert_eq!(check(value), is_miss, "{folder}");
        }
        fs::create_dir("early").unwrap();
        fs::write("early/v.h", "#define V 3").unwrap();
        assert_eq!([check(3), check(3)], [true, false]);
    });
}

#[test]
fn a_header_that_takes_the_place_of_a_folder_is_a_miss() {
    let sandbox = Sandbox::new();
    sandbox.write("late/config", "#define V 1");
    sandbox.run(|| {
        // The folder in the header's place is searched too, which must not hide it.
        let (cl, source) = (Cl::new(), format!("#include <config>\n{}", writing("V")));
        let build = || result(&cl, &cl.build(&source, "-I early/config -I early -I late"));
        fs::create_dir_all("early/config").unwrap();
        assert_eq!([(); 2].map(|()| compiles(|| assert_eq!(build(), 1))), [true, false]);
        fs::remove_dir("early/config").unwrap();
        fs::write("early/config", "#define V 2").unwrap();
        assert_eq!(build(), 2);
    });
}

#[test]
fn an_entry_that_is_damaged_misplaced_or_open_to_others_is_not_used() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        check_build(&cl, 1);
        let first = entries(".".as_ref()).remove(0);
        check_build(&cl, 2);
        let second = entries(".".as_ref()).into_iter().find(|entry| *entry != first).unwrap();
        let is_replaced = || compiles(|| check_build(&cl, 1)) && !compiles(|| check_build(&cl, 1));

        let mut bytes = fs::read(&first).unwrap();
        bytes[300] ^= 1;
        fs::write(&first, bytes).unwrap();
        assert!(is_replaced());
        fs::copy(second, &first).unwrap();
        assert!(is_replaced());
        fs::set_permissions(&first, Permissions::from_mode(0o666)).unwrap();
        assert!(is_replaced());
    });
}

#[test]
fn another_compiler_makes_its_own_entries() {
    let sandbox = Sandbox::new();
    sandbox.run(|| check_build(&Cl::new(), 1));
    with_worker_after(sandbox, "").run(|| assert!(compiles(|| check_build(&Cl::new(), 1))));
}

#[test]
fn the_cap_evicts_what_was_used_longest_ago() {
    let sandbox = Sandbox::new().env("CRULLER_CACHE_SIZE", "64K");
    let unrelated = sandbox.write("cache/notes.txt", "not the cache's");
    sandbox.run(|| {
        let cl = Cl::new();
        for value in 1..=20 {
            check_build(&cl, value);
            let entries = entries(".".as_ref());
            assert!(entries.iter().map(|entry| entry.metadata().unwrap().len()).sum::<u64>() <= 64 << 10);
            // An hour passes, and then the first program is used again.
            for entry in entries.iter().map(|entry| File::open(entry).unwrap()) {
                let used: SystemTime = entry.metadata().unwrap().modified().unwrap();
                entry.set_modified(used - Duration::from_secs(3600)).unwrap();
            }
            check_build(&cl, 1);
        }
        assert_eq!([1, 20, 2].map(|value| compiles(|| check_build(&cl, value))), [false, false, true]);
    });
    assert!(unrelated.exists());
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        // A size limit is the one kind of full disk that any user can arrange, and it also raises SIGXFSZ.
        let limit = libc::rlimit { rlim_cur: 512, rlim_max: 512 };
        // SAFETY: `limit` is a valid structure.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
        assert_eq!([(); 2].map(|()| compiles(|| check_build(&cl, 1))), [true, true]);
    });
    let sandbox = Sandbox::new();
    sandbox.write("cache", "a file in the folder's place");
    sandbox.run(|| check_build(&Cl::new(), 1));
}

#[test]
fn without_the_worker_only_cached_programs_and_executables_build() {
    let sandbox = Sandbox::new();
    sandbox.run(|| {
        let (cl, unit) = (Cl::new(), writing(2));
        fs::write("executable", cl.build(&writing(1), "").binary()).unwrap();
        let unit = cl.source(unit);
        unit.compile("", &[]).unwrap();
        fs::write("object", unit.binary()).unwrap();
    });
    let alone = sandbox.write("lib/alone/libcruller.so", fs::read(artifact("libcruller.so")).unwrap());
    sandbox.env("OCL_ICD_VENDORS", alone).run(|| {
        let cl = Cl::new();
        let available =
            [CL_DEVICE_COMPILER_AVAILABLE, CL_DEVICE_LINKER_AVAILABLE].map(|name| cl.device_info::<cl_bool>(name));
        assert_eq!((available, cl.device_text(CL_DEVICE_PROFILE).as_str()), ([CL_FALSE; 2], "EMBEDDED_PROFILE"));
        check_build(&cl, 1);
        assert_eq!(result(&cl, &cl.binary(&fs::read("executable").unwrap()).unwrap().built("")), 1);
        assert_eq!(cl.source(writing(3)).build(""), Err(CL_COMPILER_NOT_AVAILABLE));
        assert_eq!(cl.source(writing(3)).compile("", &[]), Err(CL_COMPILER_NOT_AVAILABLE));
        assert_eq!(cl.link(&[&cl.binary(&fs::read("object").unwrap()).unwrap()], "").1, Err(CL_LINKER_NOT_AVAILABLE));
    });
}

#[test]
fn the_worker_is_found_through_a_relative_link_after_a_change_of_directory() {
    let sandbox = Sandbox::new().env("OCL_ICD_VENDORS", "./link.so");
    symlink(artifact("libcruller.so"), sandbox.folder().join("link.so")).unwrap();
    sandbox.run(|| {
        let cl = Cl::new();
        fs::create_dir("gone")
            .and_then(|()| std::env::set_current_dir("gone"))
            .and_then(|()| fs::remove_dir("../gone"))
            .unwrap();
        check_build(&cl, 1);
    });
}
