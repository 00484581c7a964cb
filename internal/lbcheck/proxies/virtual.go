package proxies

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var (
	virtualBlock = regexp.MustCompile(`\bvirtual_server[ \t]+(\S+)[ \t]+([^\s{]+)\s*\{`)
	realBlock    = regexp.MustCompile(`\breal_server[ \t]+[^\s{]+[ \t]*([^\s{]*)\s*\{`)
	checkerBlock = regexp.MustCompile(`\b([A-Z]+_(?:CHECK|GET))\s*\{`)
)

// IsVirtualServer says whether a text may have one of keepalived's IPVS load balancers.
func IsVirtualServer(text []byte) bool { return bytes.Contains(text, []byte("real_server")) }

// span is the inside of a block of keepalived's.
type span struct {
	masked     []byte
	start, end int
}

func (s span) inner(opening int) span {
	start, end := braced(s.masked, s.start+opening)
	return span{s.masked, start, end}
}

func (s span) text() []byte { return s.masked[s.start:s.end] }

// setting returns the word after the first of some keywords that the block has, at any depth.
func (s span) setting(keywords ...string) word {
	all := wordsOf(s.masked, s.start, s.end)
	if at := slices.IndexFunc(all, func(w word) bool { return w.Is(keywords...) }); at >= 0 && at+1 < len(all) {
		return all[at+1]
	}
	return word{}
}

// ReadVirtualServers judges each virtual_server by its worst real_server.
func ReadVirtualServers(file *model.File, vars Vars) []model.Balancer {
	return Templated(file, vars, func(masked []byte) (found []model.Balancer) {
		whole := span{masked: withoutComments(masked, "#!"), end: len(masked)}
		for _, at := range virtualBlock.FindAllSubmatchIndex(whole.masked, -1) {
			address := wordsOf(masked, at[2], at[5])
			b := model.Balancer{
				Platform: "keepalived", Name: "virtual_server " + string(address[0].Value), File: file, Offset: at[0],
				FrontPorts: []model.Value{address[len(address)-1].Value},
			}
			if servers := realServers(b, whole.inner(at[1]-1)); len(servers) > 0 {
				found = append(found, worstOf(servers))
			}
		}
		return found
	})
}

// worstOf returns the balancer with the worst verdict, and a fix for them all.
func worstOf(servers []model.Balancer) model.Balancer {
	rank := func(b model.Balancer) int {
		verdict, _ := b.Judge()
		return slices.Index(ranks, verdict)
	}
	worst := slices.MaxFunc(servers, func(a, b model.Balancer) int { return rank(a) - rank(b) })
	worst.Fix = fixAll(slices.DeleteFunc(servers, func(b model.Balancer) bool { return rank(b) == 0 }))
	return worst
}

func fixAll(balancers []model.Balancer) func(model.Repair) ([]model.Edit, error) {
	return func(model.Repair) (edits []model.Edit, _ error) {
		for _, b := range balancers {
			more, err := b.Fix(b.Repair())
			if err != nil {
				return nil, err
			}
			edits = append(edits, more...)
		}
		return edits, nil
	}
}

const addSSLGet = "give each real_server `SSL_GET { url { path /readyz status_code 200 } }`"

func realServers(b model.Balancer, virtual span) (servers []model.Balancer) {
	for _, at := range realBlock.FindAllSubmatchIndex(virtual.text(), -1) {
		// With no port of its own, a real server gets the virtual server's.
		b.Port = b.FrontPorts[0]
		if port := wordsOf(virtual.masked, virtual.start+at[2], virtual.start+at[3]); len(port) > 0 {
			b.Port = port[0].Value
		}
		b.Hints, b.Probe, b.Fix = string(b.Port), model.Probe{Protocol: model.NoCheck}, model.Declines(addSSLGet)
		server := virtual.inner(at[1] - 1)
		if checker := checkerBlock.FindSubmatchIndex(server.text()); checker != nil {
			kind := wordsOf(server.masked, server.start+checker[2], server.start+checker[3])[0]
			servers = append(servers, withChecker(b, kind, server.inner(checker[1]-1), virtual))
		} else {
			servers = append(servers, b)
		}
	}
	return servers
}

func withChecker(b model.Balancer, kind word, checker, virtual span) model.Balancer {
	path, loop := checker.setting("path"), cmp.Or(checker.setting("delay_loop"), virtual.setting("delay_loop"))
	retries := cmp.Or(checker.setting("retry", "nb_get_retry").Value, "1")
	retryDelay := cmp.Or(checker.setting("delay_before_retry").Value, "3").Seconds()
	retrying := time.Duration(min(retries.Number(), 1000)) * retryDelay
	b.Probe = model.Probe{
		Protocol: map[model.Value]model.Protocol{"HTTP_GET": model.HTTP, "SSL_GET": model.HTTPS}[kind.Value],
		Path:     cmp.Or(path.Value, "/"), Port: checker.setting("connect_port").Value,
		PassesErrors: model.Admits(checker.setting("status_code").Value), Failures: 1,
	}
	// The first failure comes within one delay_loop, and the retries follow it at once.
	if interval := cmp.Or(loop.Value, "60").Seconds(); interval > 0 && retries.Known() {
		b.Probe.Interval = interval + retrying
	}
	if kind.Is("MISC_CHECK", "FILE_CHECK") {
		b.Doubt, b.Advice = "its check is a program of its own", model.CheckByHand
	} else if b.Probe.Protocol == model.UnknownProtocol {
		b.Probe.Protocol = model.Connect
	}
	if b.Probe.Notices() > model.Limit {
		b.Mended = min(b.Probe.Interval, 10*time.Second+retrying)
	}
	b.Fix = func(r model.Repair) (edits []model.Edit, _ error) {
		if b.SidePort() && r.Request || b.Probe.PassesErrors != "" {
			return nil, errors.New(addSSLGet)
		}
		if r.Request {
			edits = append(edits, kind.replaced(b.File, "SSL_GET"))
		}
		if r.Request && path.Value == "" {
			edits = append(edits, insertLines(b.File, checker, "url {", "    path /readyz", "    status_code 200", "}"))
		} else if r.Request {
			edits = append(edits, path.replaced(b.File, "/readyz"))
		}
		if r.Interval > 0 && loop.Value == "" {
			edits = append(edits, insertLines(b.File, virtual, "delay_loop 10"))
		} else if r.Interval > 0 && loop.Seconds() > r.Interval {
			edits = append(edits, loop.replaced(b.File, "10"))
		}
		return edits, nil
	}
	return b
}

// insertLines adds lines at the start of a block.
func insertLines(file *model.File, block span, lines ...string) model.Edit {
	var text string
	for _, line := range lines {
		text += "\n" + file.Indent(block.start) + "    " + line
	}
	if len(bytes.TrimSpace(block.masked[block.start:file.LineEnd(block.start)])) > 0 {
		return file.Insert(block.start, text+"\n"+file.Indent(block.start)+"   ")
	}
	return file.Insert(file.LineEnd(block.start), text)
}
