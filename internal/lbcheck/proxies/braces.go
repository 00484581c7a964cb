package proxies

import "bytes"

// braced is the inside of a block in nginx's or keepalived's syntax, from its opening brace.
func braced(masked []byte, opening int) (start, end int) {
	depth := 0
	for end = opening; end < len(masked); end++ {
		switch masked[end] {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return opening + 1, end
			}
		}
	}
	return opening + 1, end
}

// withoutComments blanks from a mark that begins a word to the end of its line.
func withoutComments(masked []byte, marks string) []byte {
	for line := range bytes.Lines(masked) {
		for at, char := range line {
			if bytes.IndexByte([]byte(marks), char) < 0 {
				continue
			}
			beginsWord := at == 0 || line[at-1] == ' ' || line[at-1] == '\t'
			if beginsWord && bytes.Count(line[:at], []byte(`"`))%2 == 0 {
				blank(line[at:])
				break
			}
		}
	}
	return masked
}
