//! Renders `picture.cl` through the ICD loader, checks it against the same scene worked out in doubles, and saves it.
//!
//! Usage: `picture FILE.png [OTHER.png]`, where the other picture is that of another device, to compare with as well.

use std::error::Error;
use std::fs::File;
use std::io::BufReader;
use std::time::Instant;

use cruller_tests::Cl;
use cruller_tests::raw::{CL_DEVICE_NAME, CL_DEVICE_VERSION};

const WIDTH: usize = 600;
const HEIGHT: usize = 400;
/// A ray that grazes an edge may land elsewhere in single precision, so a few pixels may differ.
const MOST_WRONG: f64 = 0.001;
const COLOUR_TOLERANCE: u8 = 2;
const FLOOR: f64 = -0.47;

type Point = [f64; 3];

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: picture FILE.png [OTHER.png]")?;

    let cl = Cl::new();
    println!("Device:   {} ({})", cl.device_text(CL_DEVICE_NAME), cl.device_text(CL_DEVICE_VERSION));
    let start = Instant::now();
    let kernel = cl.build(include_str!("picture.cl"), "").kernel("render");
    println!("Built:    in {:.1?}", start.elapsed());

    let buffer = cl.buffer(&vec![[0u8; 4]; WIDTH * HEIGHT]);
    let start = Instant::now();
    cl.run(&kernel, &[&buffer, &(WIDTH as i32), &(HEIGHT as i32)], &[WIDTH, HEIGHT], &[]);
    println!("Rendered: {WIDTH} x {HEIGHT} pixels in {:.1?}", start.elapsed());
    let pixels: Vec<[u8; 4]> = cl.read(&buffer);

    let mut encoder = png::Encoder::new(File::create(&path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header()?.write_image_data(pixels.as_flattened())?;
    println!("Saved:    {path}");

    let reference: Vec<_> = (0..pixels.len()).map(|index| reference_pixel(index % WIDTH, index / WIDTH)).collect();
    compare(&pixels, &reference, "the host's picture")?;
    if let Some(other) = arguments.next() {
        let mut theirs = vec![[0; 4]; pixels.len()];
        png::Decoder::new(BufReader::new(File::open(&other)?)).read_info()?.next_frame(theirs.as_flattened_mut())?;
        compare(&pixels, &theirs, &other)?;
    }
    Ok(())
}

fn compare(ours: &[[u8; 4]], theirs: &[[u8; 4]], name: &str) -> Result<(), String> {
    let differs = |(a, b): &(&[u8; 4], &[u8; 4])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > COLOUR_TOLERANCE);
    let wrong = ours.iter().zip(theirs).filter(differs).count();
    println!("Checked:  {} of {} pixels match {name}", ours.len() - wrong, ours.len());
    if wrong as f64 > MOST_WRONG * ours.len() as f64 { Err(format!("the picture is not like {name}")) } else { Ok(()) }
}

fn ring([x, y, z]: Point) -> f64 {
    let radial = x.hypot(z) - 1.0;
    0.7 * (radial.hypot(y) - 0.42 - 0.045 * (5.0 * y.atan2(radial) + 9.0 * z.atan2(x)).sin())
}

fn scene(at: Point) -> f64 {
    ring(at).min(at[1] - FLOOR)
}

fn moved(from: Point, direction: Point, distance: f64) -> Point {
    std::array::from_fn(|axis| from[axis] + distance * direction[axis])
}

fn dot(a: Point, b: Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn unit(vector: Point) -> Point {
    vector.map(|part| part / dot(vector, vector).sqrt())
}

fn reference_pixel(x: usize, y: usize) -> [u8; 4] {
    let (width, height) = (WIDTH as f64, HEIGHT as f64);
    let (right, up) = ((2.0 * x as f64 + 1.0 - width) / height, (height - 2.0 * y as f64 - 1.0) / height);
    let ray = unit([right, 0.8 * up - 1.56, 0.6 * up + 2.08]);
    let step =
        |&at: &Point| Some(scene(at)).filter(|&distance| distance >= 0.001).map(|distance| moved(at, ray, distance));
    let at = std::iter::successors(Some([0.0, 2.1, -3.0]), step).take(65).last().expect("the eye is the first point");

    let axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let normal = unit(axes.map(|axis| scene(moved(at, axis, 0.004)) - scene(moved(at, axis, -0.004))));
    let openness = (scene(moved(at, normal, 0.25)) * 5.0).clamp(0.2, 1.0);
    let brightness = (0.25 + 0.75 * dot(normal, unit([-0.5, 0.8, -0.3])).max(0.0)) * openness;
    let colour = if ring(at) < at[1] - FLOOR { [0.95, 0.5, 0.14] } else { [0.5, 0.68, 0.8] };
    let [red, green, blue] = colour.map(|part: f64| (255.0 * (part * brightness).sqrt()).round() as u8);
    [red, green, blue, 255]
}
