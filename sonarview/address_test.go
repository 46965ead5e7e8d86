package sonarview

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

// These tests call the rules as pure functions, and dial nothing.

func TestAllowedAddress(t *testing.T) {
	for _, c := range []struct {
		addresses            string
		strict, withLoopback bool
	}{
		{"1.1.1.1 100.128.0.1 172.32.0.1 ::ffff:1.1.1.1 2606:4700::1 64:ff9b::101:101", true, true},
		{"127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1", false, true},
		{`10.0.0.1 172.16.0.1 192.168.0.1 169.254.169.254 100.100.100.200 168.63.129.16 0.0.0.0 0.1.2.3 192.0.0.192
			198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ::10.0.0.1
			::ffff:10.0.0.1 ::ffff:169.254.169.254 64:ff9b::a00:1 64:ff9b::7f00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2002::1%x`, false, false},
	} {
		for text := range strings.FieldsSeq(c.addresses) {
			addr := netip.MustParseAddr(text)
			if allowedAddress(addr, false) != c.strict || allowedAddress(addr, true) != c.withLoopback {
				t.Errorf("%s: got %v and, with loopback, %v", text, allowedAddress(addr, false), allowedAddress(addr, true))
			}
		}
	}
}

func TestCheckLink(t *testing.T) {
	for link, want := range map[string][2]bool{
		"https://files.example.invalid/a":     {true, true},
		"http://127.0.0.1:80/a":               {false, true},
		"http://localhost/a":                  {false, true},
		"http://files.example.invalid/a":      {false, false},
		"https://u:p@files.example.invalid/a": {false, false},
		"file:///a":                           {false, false},
		"https:///a":                          {false, false},
		"/a":                                  {false, false},
	} {
		u, err := url.Parse(link)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]bool{checkLink(u, false) == nil, checkLink(u, true) == nil}; got != want {
			t.Errorf("%s: got %v, want %v", link, got, want)
		}
	}
}
