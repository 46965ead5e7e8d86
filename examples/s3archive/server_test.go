package s3archive_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

const (
	bucket, accessKey, secretKey = "signed", "test-access-key", "test-secret-key"

	identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "` + accessKey + `", "secretKey": "` + secretKey + `"}]}]}`
)

// startServer runs SeaweedFS on loopback with one bucket, and returns the URL of its S3 API.
func startServer(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal("weed, the program of SeaweedFS, is missing, and CI allows no skip")
		}
		t.Skip("weed, the program of SeaweedFS, is missing")
	}
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=16",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
		// No flag moves this socket.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[2*i+1])) })
	}

	log := new(testkit.Buffer)
	weed := exec.CommandContext(t.Context(), "weed", args...)
	weed.Dir, weed.Env, weed.Stdout, weed.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, log, log
	testkit.Must(t, weed.Start())
	t.Cleanup(func() {
		_ = weed.Wait() // The test's context has killed it.
		if t.Failed() {
			t.Log(log)
		}
	})

	url := fmt.Sprint("http://127.0.0.1:", ports[0])
	client := newClient(url, secretKey)
	testkit.Eventually(t, 2*time.Minute, "SeaweedFS to make the bucket", func() bool {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(bucket)})
		return err == nil
	})
	return url
}

func freePorts(t *testing.T, n int) (ports []int) {
	t.Helper()
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		defer listener.Close() // Only at the end, so that the ports differ.
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// newClient reads no settings from the machine, so it can reach nothing but url.
func newClient(url, secret string) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &url, UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secret, ""),

		// LoadDefaultConfig sets these two.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenSupported,
	})
}
