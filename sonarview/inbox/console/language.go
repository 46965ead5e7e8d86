package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Text is the same thing said in both languages.
type Text struct{ Portuguese, English string }

func (t Text) both() string { return t.Portuguese + "\n" + t.English }

type language string

const (
	portuguese language = "pt-BR"
	english    language = "en"

	languageCookie = "sonarsign_console_language"
)

func (l language) known() bool { return l == portuguese || l == english }

func (l language) other() language {
	if l == english {
		return portuguese
	}
	return english
}

func (l language) of(t Text) string {
	if l == english {
		return t.English
	}
	return t.Portuguese
}

// chooseLanguage obeys the switch, then its last use, then the browser.
func (v *visit) chooseLanguage() language {
	if l := language(v.query.Get("lang")); l.known() {
		const year = 365 * 24 * 60 * 60
		http.SetCookie(v.w, &http.Cookie{Name: languageCookie, Value: string(l), MaxAge: year, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		return l
	}
	if cookie, err := v.r.Cookie(languageCookie); err == nil && language(cookie.Value).known() {
		return language(cookie.Value)
	}
	for tag := range strings.SplitSeq(strings.ToLower(v.r.Header.Get("Accept-Language")), ",") { // Browsers list the best first.
		switch tag = strings.TrimSpace(tag); {
		case strings.HasPrefix(tag, "pt"):
			return portuguese
		case strings.HasPrefix(tag, "en"):
			return english
		}
	}
	return portuguese
}

// missingText stands before a name that texts lacks, so that tests find it on a page.
const missingText = "missing text: "

// say returns a text, with the values in its verbs.
func (r *reader) say(name string, values ...any) string {
	return fmt.Sprintf(cmp.Or(r.language.of(texts[name]), missingText+name), values...)
}

// sayCount uses a text's singular, if it has one and n is 1.
func (r *reader) sayCount(name string, n int) string {
	if _, ok := texts[name+".one"]; ok && n == 1 {
		return r.say(name + ".one")
	}
	return r.say(name, r.number(n))
}

// sayOr is for the provider's words, of which there may be new ones.
func (r *reader) sayOr(group string, word any) string {
	return cmp.Or(r.language.of(texts[fmt.Sprint(group, ".", word)]), r.say(group+".?"))
}

func (r *reader) number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + r.say("format.thousands") + digits[i:]
	}
	return digits
}

func (r *reader) day(t time.Time) string { return t.In(r.options.Zone).Format(r.say("format.day")) }

// when says "today" and the like in place of the nearest dates.
func (r *reader) when(t time.Time) string {
	day, now := r.day(t), r.options.Now().In(r.options.Zone)
	switch day {
	case r.day(now):
		day = r.say("today")
	case r.day(now.AddDate(0, 0, -1)):
		day = r.say("yesterday")
	case r.day(now.AddDate(0, 0, 1)):
		day = r.say("tomorrow")
	}
	return r.say("format.time", day, t.In(r.options.Zone).Format("15:04"), r.zone(t))
}

// zone gives the offset, since Brazil's zones have no abbreviations.
func (r *reader) zone(t time.Time) string {
	offset := strings.TrimSuffix(t.In(r.options.Zone).Format("-07:00"), ":00")
	return "UTC" + strings.NewReplacer("+00", "", "+0", "+", "-0", "−", "-", "−").Replace(offset)
}
