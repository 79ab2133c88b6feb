package kafkatest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Version is the release of Apache Kafka that tests run on.
const Version = "4.1.1"

// logBinding makes Kafka's log visible, which is all there is when a broker does not start.
const logBinding = "org.slf4j:slf4j-simple:1.7.36"

// ClassPath returns a Java class path with these group:artifact:version coordinates and all
// that they need. Maven fetches the jars once, into the user's cache folder.
func ClassPath(ctx context.Context, artifacts ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	pom := pomOf(append(slices.Clip(artifacts), logBinding))
	sum := sha256.Sum256([]byte(pom))
	jars := filepath.Join(cache, "epochseal", fmt.Sprintf("jars-%x", sum[:6]))
	if _, err = os.Stat(jars); err != nil {
		err = fetchJars(ctx, pom, jars)
	}
	return filepath.Join(jars, "*"), err
}

func pomOf(artifacts []string) string {
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>epochseal</groupId><artifactId>jars</artifactId><version>1</version><dependencies>")
	for _, coordinates := range artifacts {
		group, rest, _ := strings.Cut(coordinates, ":")
		artifact, version, _ := strings.Cut(rest, ":")
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>", group, artifact, version)
	}
	return pom.String() + "</dependencies></project>"
}

func fetchJars(ctx context.Context, pom, jars string) error {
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
		return nil // whether this process was first or another
	}
	return err
}

func javaArguments(classPath string, options Options) []string {
	arguments := []string{"-cp", classPath, "-Xmx" + cmp.Or(options.Heap, "512m"), "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"}
	if !options.Optimize {
		arguments = append(arguments, "-XX:TieredStopAtLevel=1")
	}
	return slices.Clip(arguments)
}
