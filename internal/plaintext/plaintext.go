// Package plaintext makes text from files, logs and clusters safe to parse and to show.
package plaintext

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's content as UTF-8, following its byte order mark if it has one.
func Decode(content []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), content)
	return decoded, err
}

// Printable replaces whatever a terminal would act on, line ends included.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// Line folds text into one printable line.
func Line(text string) string {
	return Printable(strings.Join(strings.Fields(text), " "))
}

var plainWord = regexp.MustCompile(`^[-A-Za-z0-9_./:=,@%+]+$`)

// Command joins words into a line that a shell takes as those words and nothing more.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for at, word := range words {
		quoted[at] = word
		if !plainWord.MatchString(word) {
			quoted[at] = "'" + strings.ReplaceAll(Printable(word), "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Kubectl is a command in backquotes, for use in a sentence.
func Kubectl(namespace string, words ...string) string {
	if namespace != "" {
		words = append([]string{"-n", namespace}, words...)
	}
	return "`" + Command(append([]string{"kubectl"}, words...)...) + "`"
}

// Count is a number with its noun, which must take a plain plural.
func Count[N ~int | ~int32 | ~int64](number N, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", number, noun)
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const few = 3
	if len(names) <= few+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

// Clip keeps a text within a number of bytes.
func Clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes-3], "") + "..."
}

// Note keeps a text within the 1 KiB that an Event takes.
func Note(text string) string { return Clip(text, 1000) }

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, textunicode.BOMOverride(transform.Nop))
}

// Shorten keeps a text within a number of bytes by leaving out its middle. A wrapped error ends in its cause.
func Shorten(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	head := bytes / 3
	tail := bytes - head - len(" ... ")
	return strings.ToValidUTF8(text[:head], "") + " ... " + strings.ToValidUTF8(text[len(text)-tail:], "")
}

// Cause returns the innermost parts of a wrapped error, as many as fit into a summary.
func Cause(message string) string {
	const room = 130
	message = strings.TrimRight(Line(message), ".:")
	for len(message) > room {
		_, inner, wrapped := strings.Cut(message, ": ")
		if !wrapped {
			return Clip(message, room)
		}
		message = inner
	}
	return message
}

// List joins all of some names, with "and" before the last.
func List(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Size gives a number of bytes in binary units.
func Size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
