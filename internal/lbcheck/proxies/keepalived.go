package proxies

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var (
	scriptBlock = regexp.MustCompile(`\bvrrp_script\s+([^\s{]+)\s*\{`)
	trackBlock  = regexp.MustCompile(`\btrack_script\s*\{`)
	scriptLine  = regexp.MustCompile(`\bscript[ \t]+([^\r\n]+)`)
	// request runs on over lines that end in a backslash.
	request    = regexp.MustCompile(`\b(curl|wget|nc|ncat)[ \t](?:\\\r?\n|[^\r\n])*`)
	requestURL = regexp.MustCompile(`(https?)://([^\s/"']+)([^\s"');|&]*)`)
	failFlag   = regexp.MustCompile(`\s(-[a-zA-Z]*f[a-zA-Z]*|--fail(-with-body)?)\s|http_code|` +
		`\|\s*grep.*(200|\^ok|-\w*x)|=\s*["']?ok\b`)
	forgiven   = regexp.MustCompile(`\|\|\s*(true|:|exit 0)\s*($|["';])`)
	ownScript  = regexp.MustCompile(`^/(etc|opt|usr/local|usr/libexec|root|srv)/`)
	function   = regexp.MustCompile(`(?m)^[ \t]*(?:function[ \t]+([\w-]+)|([\w-]+)[ \t]*\(\))[\s()]*\{`)
	secondsKey = regexp.MustCompile(`\b(interval|fall)[ \t]+([^\s}]+)`)
)

// IsKeepalived says whether a text may have a script.
func IsKeepalived(text []byte) bool { return bytes.Contains(text, []byte("vrrp_script")) }

// ReadKeepalived follows each tracked script to the request that it makes.
// The function find returns the nearest file of a name, or nil.
func ReadKeepalived(file *model.File, vars Vars, find func(name string) *model.File) []model.Balancer {
	return Templated(file, vars, func(masked []byte) (found []model.Balancer) {
		masked = withoutComments(masked, "#!")
		var tracked []string
		for _, at := range trackBlock.FindAllIndex(masked, -1) {
			start, end := braced(masked, at[1]-1)
			tracked = append(tracked, strings.Fields(string(masked[start:end]))...)
		}
		for _, at := range scriptBlock.FindAllSubmatchIndex(masked, -1) {
			start, end := braced(masked, at[1]-1)
			name, line := string(masked[at[2]:at[3]]), scriptLine.FindSubmatchIndex(masked[start:end])
			if line == nil || !slices.Contains(tracked, name) {
				continue
			}
			s := script{conf: file, timing: map[string]word{}, line: start + line[0]}
			for _, key := range secondsKey.FindAllSubmatchIndex(masked[start:end], -1) {
				if inScript := key[0] > line[0] && key[0] < line[1]; inScript {
					continue
				}
				var value word
				if words := wordsOf(masked, start+key[4], start+key[5]); len(words) > 0 {
					value = words[0]
				}
				s.timing[string(masked[start+key[2]:start+key[3]])] = value
			}
			s.b = model.Balancer{Platform: "keepalived", Name: "vrrp_script " + name, File: file, Offset: s.line}
			found = append(found, s.follow(masked, start+line[2], start+line[3], vars, find))
		}
		return found
	})
}

type script struct {
	b    model.Balancer
	conf *model.File
	// line is where its script is named.
	line   int
	timing map[string]word
}

// follow looks in the script's line, then in the file that it names,
// and then in the rest of this one, which may write that file.
func (s script) follow(masked []byte, start, end int, vars Vars, find func(string) *model.File) model.Balancer {
	file, named := s.conf, ""
	for _, w := range wordsOf(masked, start, end) {
		if strings.HasSuffix(string(w.Value), ".sh") || named == "" && ownScript.MatchString(string(w.Value)) {
			named = path.Base(string(w.Value))
		}
	}
	if !request.Match(masked[start:end]) && named != "" {
		if other := find(named); other != nil {
			file = other
			masked, _ = Mask(other.Text, vars, true)
			masked = withoutComments(masked, "#")
		} else if !request.Match(masked) {
			s.b.Hints, s.b.Doubt = named, "its script "+named+" is not in these files"
			s.b.Advice = "Give doctor the folder that has the script too."
			return s.b
		}
		start, end = 0, len(masked)
	}
	// A script that asks nothing, as one that only looks for a process, fronts no API.
	best := model.Balancer{Platform: s.b.Platform, Name: s.b.Name, File: s.conf, Offset: s.line, Port: "1"}
	var asked []model.Balancer
	for _, at := range request.FindAllIndex(masked[start:end], -1) {
		for _, url := range urlsOf(masked, start+at[0], start+at[1]) {
			b := s.asking(file, masked, start+at[0], start+at[1], url)
			if !b.FrontsAPI() {
				continue
			}
			if verdict, _ := b.Judge(); len(asked) == 0 || verdict == model.OK {
				best = b
			}
			asked = append(asked, b)
		}
	}
	if len(asked) == 0 && file != s.conf && bytes.Contains(masked, []byte(":6443")) {
		best.Port, best.Doubt, best.Advice = "6443", "doctor cannot follow its script "+named, model.CheckByHand
	}
	best.Fix = fixAll(asked)
	return best
}

// urlsOf returns the submatches of requestURL for a request, as offsets into the whole text. A request with no URL of
// its own gets those of the calls of the function that it is in. If there is none either, the one result is nil.
func urlsOf(masked []byte, start, end int) (urls [][]int) {
	find := func(from, to int) {
		if at := requestURL.FindSubmatchIndex(masked[from:to]); at != nil {
			for group := range at {
				at[group] += from
			}
			urls = append(urls, at)
		}
	}
	find(start, end)
	for _, header := range function.FindAllSubmatchIndex(masked[:start], -1) {
		if _, closing := braced(masked, header[1]-1); closing < start || len(urls) > 0 {
			continue
		}
		name := masked[max(header[2], header[4]):max(header[3], header[5])]
		for _, call := range regexp.MustCompile(`\b`+string(name)+`[ \t][^\r\n]*`).FindAllIndex(masked, -1) {
			find(call[0], call[1])
		}
	}
	if len(urls) == 0 {
		return [][]int{nil}
	}
	return urls
}

var barePort = regexp.MustCompile(`\s(\d{3,5})\b`)

// asking judges the request between two offsets, whose URL is one of urlsOf.
func (s script) asking(file *model.File, masked []byte, start, end int, at []int) model.Balancer {
	b, text := s.b, masked[start:end]
	b.File, b.Offset = file, start
	b.Probe = model.Probe{
		Protocol: model.Connect,
		Interval: cmp.Or(s.timing["interval"].Value, "1").Seconds(),
		Failures: cmp.Or(s.timing["fall"].Value, "1").Number(),
	}
	part := func(group int) model.Value {
		return model.Value(strings.ReplaceAll(string(masked[at[2*group]:at[2*group+1]]), filler, ""))
	}
	isCurl := bytes.HasPrefix(text, []byte("curl"))
	switch port := barePort.FindSubmatch(text); {
	case at != nil:
		b.Port = cmp.Or(portOf(part(2)), "443")
		b.Probe.Protocol, b.Probe.Path = model.ProtocolOf(part(1)), cmp.Or(part(3), "/")
		if isCurl && !failFlag.Match(text) {
			b.Probe.PassesErrors = "true"
		}
	case text[0] == 'n' && port != nil:
		b.Port = model.Value(port[1])
	case text[0] != 'n':
		b.Probe.Protocol = model.UnknownProtocol
	}
	if forgiven.Match(text) || at != nil && forgiven.Match(masked[at[1]:file.LineEnd(at[1])]) {
		b.Doubt = "its script goes on when the request fails"
	} else if bytes.Contains(text, []byte("http_code")) && !bytes.Contains(masked[start:], []byte("200")) {
		b.Doubt = "its script looks for another status than 200"
	}
	b.Hints = string(b.Port)
	b.Fix = func(r model.Repair) (edits []model.Edit, _ error) {
		if r.Request && (at == nil || b.Probe.Protocol != model.HTTPS) {
			return nil, errors.New("its command is no HTTPS request; " +
				"use `curl --fail --silent --insecure https://127.0.0.1:PORT/readyz`")
		}
		if b.Probe.PassesErrors != "" {
			edits = append(edits, file.Insert(start+len("curl"), " --fail"))
		}
		if r.Request && !model.Readyz(b.Probe.Path) {
			edits = append(edits, model.Edit{File: file, Start: at[6], End: at[7], Text: "/readyz"})
		}
		for name, value := range map[string]int{"interval": int(r.Interval.Seconds()), "fall": r.Failures} {
			if value > 0 {
				edits = append(edits, s.timing[name].replaced(s.conf, fmt.Sprint(value)))
			}
		}
		return edits, nil
	}
	return b
}
