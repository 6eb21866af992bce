//! Option strings as applications write them.

use cruller_core::program::{BuildOptions, Directive, Flag, LanguageVersion, Stage};

fn parse(text: &str) -> BuildOptions {
    BuildOptions::parse(text.as_bytes(), Stage::Build).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[test]
fn operands_lose_their_quoting_and_keep_the_rest() {
    use Directive::{Define, Include, IncludeDirectory, Undefine};
    let cases = [
        ("-D A=1", Define, "A=1"),
        ("\t-DA\r\n", Define, "A"),
        (r#"-D "SUM=1 + 2""#, Define, "SUM=1 + 2"),
        (r#"-DTYPE="unsigned int""#, Define, "TYPE=unsigned int"),
        ("-DTYPE='unsigned int'", Define, "TYPE=unsigned int"),
        ("-D 'TYPE=unsigned int'", Define, "TYPE=unsigned int"),
        (r#"-DNAME=\"a b\""#, Define, r#"NAME="a b""#),
        (r#"-DNAME=\"a\ b\n\""#, Define, r#"NAME="a b\n""#),
        (r#"-DNAME="\"a b\"""#, Define, r#"NAME="a b""#),
        (r#"-DNAME='"a b"'"#, Define, r#"NAME="a b""#),
        ("-DC='a'", Define, "C='a'"),
        ("-DC=' '", Define, "C=' '"),
        (r#"-DC='"'"#, Define, r#"C='"'"#),
        (r"-DC='\''", Define, r"C='\''"),
        (r"-DC='\x41'", Define, r"C='\x41'"),
        ("-D F(x)=#x", Define, "F(x)=#x"),
        ("-D X=1-cl-opt-disable", Define, "X=1-cl-opt-disable"),
        ("-U A", Undefine, "A"),
        (r#"-I"two  words""#, IncludeDirectory, "two  words"),
        ("-I 'two words'", IncludeDirectory, "two words"),
        (r"-I two\ words", IncludeDirectory, "two words"),
        ("-I /home/o'neil", IncludeDirectory, "/home/o'neil"),
        (r#"-I "it's here""#, IncludeDirectory, "it's here"),
        (r"-I C:\new\table", IncludeDirectory, r"C:\new\table"),
        ("-include first.h", Include, "first.h"),
    ];
    for (text, directive, operand) in cases {
        let options = parse(&format!("{text} -w"));
        assert_eq!(options.directives, [(directive, operand.into())], "{text}");
        assert!(options.has(Flag::NoWarnings) && !options.has(Flag::OptDisable), "{text}");
    }
}

#[test]
fn flags_imply_what_the_specification_says() {
    let relaxed = parse("-cl-fast-relaxed-math");
    let implied = [Flag::FiniteMathOnly, Flag::UnsafeMath, Flag::NoSignedZeros, Flag::MadEnable, Flag::DenormsAreZero];
    assert!(implied.iter().all(|&flag| relaxed.has(flag)));
    assert!(!parse("-cl-unsafe-math-optimizations").has(Flag::FiniteMathOnly));
}

#[test]
fn the_last_of_two_options_wins() {
    assert_eq!(parse("").language, LanguageVersion { major: 1, minor: 2 });
    assert_eq!(parse("-cl-std=CL2.0 -cl-std=CL3.0").language, LanguageVersion { major: 3, minor: 0 });
    let cxx = parse("-cl-std=CL1.1 -cl-std=clc++2021");
    assert!(cxx.has(Flag::Cxx) && cxx.language.major == 3 && !parse("-cl-std=CLC++ -cl-std=CL2.0").has(Flag::Cxx));
    assert!(!parse("-fno-bin-llvmir -fbin-llvmir").has(Flag::OmitIr));
}

#[test]
fn a_refusal_names_the_option() {
    let cases = [
        (Stage::Build, "-w -cl-no-such-option", "-cl-no-such-option"),
        (Stage::Build, "stray", "stray"),
        (Stage::Build, "-I", "'-I' needs an operand"),
        (Stage::Build, "-D -DA", "macro name"),
        (Stage::Build, "-cl-std=CL1", "-cl-std=CL1"),
        (Stage::Build, "-I \"open", "quotation mark"),
        (Stage::Build, "-cruller-lanes=3", "power of two"),
        (Stage::Build, "-fbracket-depth=deep", "takes a number"),
        (Stage::Compile, "-create-library", "-create-library"),
        (Stage::Link, "-enable-link-options", "needs '-create-library'"),
    ];
    for (stage, text, expected) in cases {
        let message = BuildOptions::parse(text.as_bytes(), stage).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn intels_options_are_passed_over_with_their_operands() {
    let options = parse(
        "-cl-intel-greater-than-4GB-buffer-required -igc_opts 'A=1,B=0' -cl-intel-reqd-eu-thread-count 4 \
         -cl-load-cache-default=4 -cl-take-global-address -DA",
    );
    assert_eq!(options.directives, [(Directive::Define, b"A".to_vec())]);
    assert!(BuildOptions::parse(b"-igc_opts", Stage::Build).is_err());
}
