package newuser_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const nginxConfig = `
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	server {
		listen %[1]s;
		location /buffered { proxy_pass %[2]s; }
		location /streamed { proxy_pass %[2]s; proxy_http_version 1.1; proxy_request_buffering off; }
		location /retired { return 410; }
	}
}`

func TestBehindNginx(t *testing.T) {
	nginx, err := exec.LookPath("nginx")
	if err != nil {
		if nginx, err = exec.LookPath("/usr/sbin/nginx"); err != nil {
			rig.Missing(t, "nginx")
		}
	}
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	var received atomic.Int32
	cache := webhook.NewSecretCache(provider.Client().Secrets, &webhook.CacheOptions{MinInterval: time.Millisecond})
	service := httptest.NewServer(webhook.NewVerifier(cache, &webhook.Options{Logger: testkit.Quiet}).Handler(
		webhook.ReceiverFunc(func(context.Context, events.Event) error { received.Add(1); return nil })))
	defer service.Close()

	dir, address := t.TempDir(), rig.FreeAddress(t)
	write(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(nginxConfig, address, service.URL))
	background(t, address, nil, nginx, "-p", dir, "-c", "nginx.conf", "-e", "stderr")

	for _, path := range []string{"/buffered", "/streamed"} {
		url := "http://" + address + path
		received.Store(0)
		provider.SetEndpoint(url)
		for _, signers := range []int{1, 200, 5000} { // nginx spools the larger ones to disk
			provider.RotateKey()
			people := make([]events.Person, signers)
			for i := range people {
				people[i] = events.Person{Name: "João Conceição", Email: fmt.Sprint(i, "@example.com")}
			}
			testkit.Must(t, provider.Cancel(provider.Create(sonarviewtest.Document{Signers: people}).ID))
		}

		for key, want := range map[webhook.Secret]int{provider.Key(""): 200, webhook.NewSecret(provider.Key("").KeyID, "guess"): 401} {
			signed := webhooktest.NewRequest(key, &events.DocCompleted{})
			chunked, err := http.NewRequest(http.MethodPost, url, signed.Body)
			testkit.Must(t, err)
			chunked.Header = signed.Header
			resp, err := http.DefaultClient.Do(chunked)
			testkit.Must(t, err)
			resp.Body.Close()
			testkit.Equal(t, resp.StatusCode, want)
		}
		testkit.Equal(t, received.Load(), 4)
		testkit.Equal(t, provider.Pending(), 0)
	}

	provider.SetEndpoint("http://" + address + "/retired")
	testkit.Must(t, provider.Cancel(provider.Create(sonarviewtest.Document{}).ID))
	testkit.Equal(t, provider.Attempts()[6].StatusCode, http.StatusGone)
	testkit.Equal(t, provider.Pending(), 0)
}
