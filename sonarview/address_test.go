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
		{"192.0.3.1 203.0.114.1 2001:200::1 1.1.1.1 100.128.0.1 172.32.0.1 ::ffff:1.1.1.1 2606:4700::1 64:ff9b::101:101", true, true},
		{"127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1", false, true},
		{`10.0.0.1 172.16.0.1 192.168.0.1 169.254.169.254 100.100.100.200 168.63.129.16 0.0.0.0 0.1.2.3 192.0.0.192
			198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ::10.0.0.1
			::ffff:10.0.0.1 ::ffff:169.254.169.254 64:ff9b::a00:1 64:ff9b::7f00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2002::1%x
			192.0.2.1 198.51.100.1 203.0.113.255 198.19.255.255 192.88.99.1 192.31.196.1 192.52.193.1 192.175.48.1 64:ff9b::c000:201
			2001:db8::1 2001:2::1 2001:10::1 2001:20::1 2620:4f:8000::1 3ffe::1 3fff:fff::1 5f00::1 100::1`, false, false},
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
	for _, c := range []struct {
		link                 string
		strict, withLoopback bool
	}{
		{"https://files.example.invalid/a", true, true},
		{"http://127.0.0.1:80/a", false, true},
		{"http://localhost/a", false, true},
		{"https://localhost/a", false, true},
		{"https://10.0.0.1/a", false, false},
		{"https://[2001:db8::1]/a", false, false},
		{"http://files.example.invalid/a", false, false},
		{"https://u:p@files.example.invalid/a", false, false},
		{"file:///a", false, false},
		{"https:///a", false, false},
		{"/a", false, false},
	} {
		u, err := url.Parse(c.link)
		if err != nil {
			t.Fatal(err)
		}
		if err := checkLink(u, false); (err == nil) != c.strict {
			t.Errorf("%s: got error %v", c.link, err)
		}
		if err := checkLink(u, true); (err == nil) != c.withLoopback {
			t.Errorf("%s, with loopback allowed: got error %v", c.link, err)
		}
	}
}
