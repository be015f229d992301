//! Java's forms that Rust's syntax refuses, in forms that it takes. What Rust's syntax takes keeps its meaning.

const HORIZONTAL_SPACE: &str = r"\t\p{Zs}\u{180E}";
const VERTICAL_SPACE: &str = r"\n\x0B\f\r\x85\u{2028}\u{2029}";

/// In Java `\<` and `\>` are those characters. `=~` was released with Rust's `word_edges` in their place.
pub(super) fn translate(pattern: &str, word_edges: bool) -> String {
    let (mut out, mut rest, mut open_classes) = (String::new(), pattern, 0_usize);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' if !word_edges && rest.starts_with(['<', '>']) => {}
            '\\' => {
                let is_class = rest.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'h', 'H', 'V', 'p', 'P']);
                out += &escape(&mut rest, out.is_empty());
                // No range starts at a class, so Java takes `[\w-.]` to hold a hyphen. Two are Rust's set difference.
                if is_class && open_classes > 0 && rest.starts_with('-') && !rest.starts_with("--") {
                    out.push('\\');
                    out += take(&mut rest, 1);
                }
            }
            '[' => {
                open_classes += 1;
                // A bracket right after the opening is a member.
                let opening = ["^]", "]", "^"].into_iter().find(|opening| rest.starts_with(opening));
                out.push(c);
                out += take(&mut rest, opening.map_or(0, str::len));
            }
            '(' if open_classes == 0 && rest.starts_with('?') => out += &flags(&mut rest),
            _ => {
                open_classes = open_classes.saturating_sub(usize::from(c == ']'));
                out.push(c);
            }
        }
    }
    out
}

fn take<'a>(rest: &mut &'a str, bytes: usize) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(bytes);
    taken
}

/// `rest` follows a backslash.
fn escape(rest: &mut &str, is_first: bool) -> String {
    let Some(c) = rest.chars().next() else { return r"\".to_owned() };
    take(rest, c.len_utf8());
    let code = |code: u32| format!(r"\x{{{code:X}}}");
    match c {
        'Q' => {
            let literal;
            (literal, *rest) = rest.split_once(r"\E").unwrap_or((*rest, ""));
            regex_syntax::escape(literal)
        }
        'p' | 'P' if rest.starts_with('{') => {
            let braced = take(rest, rest.find('}').map_or(rest.len(), |end| end + 1));
            match named_class(braced.trim_matches(['{', '}'])).filter(|_| braced.ends_with('}')) {
                Some(members) => format!("[{}{members}]", if c == 'P' { "^" } else { "" }),
                None => format!(r"\{c}{braced}"),
            }
        }
        'h' => format!("[{HORIZONTAL_SPACE}]"),
        'H' => format!("[^{HORIZONTAL_SPACE}]"),
        'V' => format!("[^{VERTICAL_SPACE}]"),
        'R' => format!(r"(?:\r\n|[{VERTICAL_SPACE}])"),
        'e' => code(0x1B),
        'c' if rest.starts_with(|c: char| c.is_ascii()) => code(u32::from(take(rest, 1).as_bytes()[0] ^ 0x40)),
        '0' => {
            let octal = |digits| Some((digits, u8::from_str_radix(rest.get(..digits)?, 8).ok()?));
            match (1..=3).rev().find_map(octal).filter(|_| !rest.starts_with('+')) {
                Some((digits, byte)) => {
                    take(rest, digits);
                    code(byte.into())
                }
                None => r"\0".to_owned(),
            }
        }
        'u' => surrogate_pair(rest).map_or_else(|| r"\u".to_owned(), |c| code(c.into())),
        // A match is of the whole text, so at the pattern's ends these are the text's ends.
        'G' if is_first => r"\A".to_owned(),
        'Z' if rest.chars().all(|c| c == ')') => r"\z".to_owned(),
        _ if !c.is_ascii() => code(c.into()),
        _ => format!(r"\{c}"),
    }
}

/// Java's POSIX classes are ASCII. Those that are not listed are also names of Unicode properties.
fn named_class(name: &str) -> Option<&'static str> {
    Some(match name {
        "Alnum" => "[:alnum:]",
        "Blank" => "[:blank:]",
        "Graph" => "[:graph:]",
        "Print" => "[:print:]",
        "XDigit" => "[:xdigit:]",
        "IsAlnum" => r"\p{Alphabetic}\p{Nd}",
        "javaLowerCase" => r"\p{Lowercase}",
        "javaUpperCase" => r"\p{Uppercase}",
        "javaAlphabetic" => r"\p{Alphabetic}",
        "javaLetter" => r"\p{L}",
        "javaDigit" => r"\p{Nd}",
        "javaLetterOrDigit" => r"\p{L}\p{Nd}",
        "javaSpaceChar" => r"\p{Z}",
        "javaWhitespace" => r"\t-\r\x1C-\x1F[\p{Z}--[\xA0\u{2007}\u{202F}]]",
        _ => return None,
    })
}

/// The character of `D83D\uDE00`.
fn surrogate_pair(rest: &mut &str) -> Option<char> {
    let (high, low) = rest.get(..10)?.split_once(r"\u")?;
    let units = [u16::from_str_radix(high, 16).ok()?, u16::from_str_radix(low, 16).ok()?];
    let c = char::decode_utf16(units).next()?.ok().filter(|c| c.len_utf16() == 2)?;
    take(rest, 10);
    Some(c)
}

/// `rest` follows an opening bracket. Java's flag `d` asks for what holds anyway: only `\n` ends a line.
fn flags(rest: &mut &str) -> String {
    let end = rest[1..].find(|c: char| !c.is_ascii_alphabetic()).map_or(rest.len(), |at| at + 1);
    match take(rest, end).replace('d', "").as_str() {
        "?" if end > 1 && rest.starts_with(')') => {
            take(rest, 1);
            String::new()
        }
        flags => format!("({flags}"),
    }
}
