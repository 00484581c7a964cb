package gather

import (
	"encoding/json"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const hidden = "REDACTED"

// credential is a word in the name of one.
const credential = `(?:passw(?:or)?d|passphrase|requirepass|masterauth|key-data|\bpass\b|_pass\b|\bpwd\b|_pwd\b|` +
	`secret|token|credentials?|authorization|` +
	`(?:api|access|private|secret|signing|encryption|license|master|account)[-_]?key|_key\b|\bdsn\b|_dsn\b)`

// knownToken matches a JWT, an AWS access key ID, or a token with a well-known prefix.
const knownToken = `\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\b(AKIA|ASIA)[A-Z0-9]{16}\b|` +
	`\b(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk[-_]live[-_]|sha256~)[\w-]{10,}`

var (
	credentialName = regexp.MustCompile(`(?i)` + credential)
	// These names say where a credential is, or how it is used, and hold none.
	aboutCredential = regexp.MustCompile(
		`(?i)(name|namespace|ref|file|path|dir|mode|seconds|ttl|expiration|type|enabled|audiences?)$`)

	inText = []struct {
		pattern *regexp.Regexp
		with    string
	}{
		{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`), hidden},
		{regexp.MustCompile(knownToken), hidden},
		{regexp.MustCompile(`(://[^\s:/@"']*:)[^\s"']+@`), "${1}" + hidden + "@"},
		{regexp.MustCompile(`\b([\w.-]+:)[^\s"']+@(tcp|unix)\(`), "${1}" + hidden + "@${2}("},
		{regexp.MustCompile(`(?i)(authorization\\?["']?[=:] *\\?["']?)[^"'\n\\]+`), "${1}" + hidden},
		{regexp.MustCompile(`(?i)\b(bearer|basic) [\w.~+/=-]{8,}`), "${1} " + hidden},
	}
	// assignment is the start of NAME=VALUE, "NAME": "VALUE", or --NAME VALUE.
	assignment = regexp.MustCompile(`(?i)([\w.-]*` + credential + `[\w.-]*)(\\?["']?\s*[=:] *| +)`)
	assigned   = regexp.MustCompile(`^(?:\\"(?:[^\\]|\\[^"])*\\"|"(?:[^"\\]|\\.)*"|'[^']*'|\[[^\]]*\]|[^\s"'\\]+)`)
)

func namesCredential(name string) bool {
	return credentialName.MatchString(name) && !aboutCredential.MatchString(name)
}

// redactText goes by the look of things, and so can miss a credential that has no telling name or shape.
func redactText(text string) string {
	var out strings.Builder
	for _, rule := range inText {
		text = rule.pattern.ReplaceAllString(text, rule.with)
	}
	for line := range strings.Lines(text) {
		out.WriteString(redactAssignments(line))
	}
	return out.String()
}

func redactAssignments(line string) string {
	var out strings.Builder
	for credentialName.MatchString(line) {
		at := assignment.FindStringSubmatchIndex(line)
		if at == nil {
			break
		}
		name, joint := line[at[2]:at[3]], line[at[4]:at[5]]
		out.WriteString(line[:at[1]])
		line = line[at[1]:]
		value := assigned.FindString(line)
		// In prose a space after such a word assigns nothing.
		flagWithValue := strings.HasPrefix(name, "-") && !strings.HasPrefix(value, "-")
		assigns := strings.TrimSpace(joint) != "" || flagWithValue
		if value == "" || !namesCredential(name) || !assigns {
			continue
		}
		quote := ""
		for _, mark := range []string{`\"`, `"`, `'`} {
			if strings.HasPrefix(value, mark) {
				quote = mark
			}
		}
		out.WriteString(quote + hidden + quote)
		line = line[len(value):]
	}
	return out.String() + line
}

// redactObject changes decoded JSON of any kind in place.
// Labels and selectors stay, since they are matched against each other.
func redactObject(object map[string]any) {
	if name, _ := object["name"].(string); namesCredential(name) && object["value"] != nil {
		object["value"] = hidden
	}
	delete(object, corev1.LastAppliedConfigAnnotation)
	for key, value := range object {
		switch key {
		case "labels", "selector", "matchLabels", "nodeSelector":
		case "hard", "used":
			// A ResourceQuota counts Secrets in these.
		case "files", "authenticationConfiguration", "cloudInitNoCloud", "cloudInitConfigDrive":
			// A ControlPlane and a virtual machine keep whole files in these.
			delete(object, key)
		default:
			object[key] = redactValue(key, value)
		}
	}
}

func redactValue(key string, value any) any {
	switch v := value.(type) {
	case string:
		if namesCredential(key) {
			return hidden
		}
		// Tools keep whole manifests in annotations and variables.
		var inner any
		mayBeJSON := strings.HasPrefix(v, "{") || strings.HasPrefix(v, "[")
		if mayBeJSON && credentialName.MatchString(v) && json.Unmarshal([]byte(v), &inner) == nil {
			encoded, _ := json.Marshal(redactValue("", inner))
			return string(encoded)
		}
		return redactText(v)
	case map[string]any:
		redactObject(v)
	case []any:
		// A flag's value may be the next argument.
		flag := ""
		for at, element := range v {
			word, _ := element.(string)
			v[at] = redactValue(key, element)
			if flag != "" && !strings.HasPrefix(word, "-") {
				v[at] = redactValue(flag, element)
			}
			flag = ""
			if strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= ") {
				flag = word
			}
		}
	}
	return value
}
