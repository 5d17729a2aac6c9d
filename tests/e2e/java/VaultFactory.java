package plugin;

import java.io.IOException;
import java.net.URI;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.local.LocalFileSystem;

/** A file-system plugin that serves local files under the scheme {@code vault}. */
public class VaultFactory implements FileSystemFactory {
    @Override
    public String getScheme() {
        return "vault";
    }

    @Override
    public FileSystem create(URI uri) throws IOException {
        return new LocalFileSystem();
    }
}
