//! A web server for a test's files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

/// Serves a folder below `/releases` until the tests end, and gives that URL.
pub fn serve(address: Ipv4Addr, folder: PathBuf) -> String {
    let listener = TcpListener::bind((address, 0)).unwrap();
    let url = format!("http://{}/releases", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let request = head.collect::<String>();
            let Some(path) = request.split(' ').nth(1).and_then(|path| path.strip_prefix("/releases/")) else {
                continue;
            };
            let _ = match File::open(folder.join(path)) {
                Ok(mut file) => {
                    stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n").and_then(|()| io::copy(&mut file, &mut stream))
                }
                Err(_) => stream.write_all(b"HTTP/1.0 404 Not Found\r\n\r\n").map(|()| 0),
            };
        }
    });
    url
}
