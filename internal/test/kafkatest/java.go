package kafkatest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Version is the release of Apache Kafka that tests run on.
const Version = "4.1.1"

// pom lists the broker's jars. slf4j-simple makes Kafka's log visible, which is the only clue
// when a broker does not start.
const pom = "<project><modelVersion>4.0.0</modelVersion><groupId>epochseal</groupId><artifactId>jars</artifactId><version>1</version><dependencies>" +
	"<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>" + Version + "</version></dependency>" +
	"<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>" +
	"</dependencies></project>"

// kafkaClassPath returns the Java class path of the broker. Maven fetches the jars once, into
// the user's cache folder.
func kafkaClassPath(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(pom))
	jars := filepath.Join(cache, "epochseal", fmt.Sprintf("jars-%x", sum[:6]))
	if _, err = os.Stat(jars); err != nil {
		err = fetchJars(ctx, jars)
	}
	return filepath.Join(jars, "*"), err
}

func fetchJars(ctx context.Context, jars string) error {
	if err := os.MkdirAll(filepath.Dir(jars), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(jars), "fetch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := os.WriteFile(filepath.Join(staging, "pom.xml"), []byte(pom), 0o644); err != nil {
		return err
	}
	maven := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet",
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars")
	maven.Dir = staging
	if output, err := maven.CombinedOutput(); err != nil {
		return fmt.Errorf("fetch jars, which needs Maven: %w\n%s", err, output)
	}
	err = os.Rename(filepath.Join(staging, "jars"), jars)
	if _, missing := os.Stat(jars); missing == nil {
		return nil // Another process may have fetched them first.
	}
	return err
}

func javaArguments(classPath string, options Options) []string {
	arguments := []string{"-cp", classPath, "-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"}
	if !options.Optimize {
		arguments = append(arguments, "-XX:TieredStopAtLevel=1")
	}
	return slices.Clip(arguments)
}
